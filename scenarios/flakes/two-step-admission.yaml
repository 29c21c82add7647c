# Threads: kueue#1090, fixed by kueue#1127; no release had the fault.
# Fails on some seeds; passes with --set quirks.admitBeforeChecksSync=false.
# Known: a new Workload was queued before the controller had added its checks, so the scheduler
#   could find none unready. The test watches the Job stay suspended, then sets the check Ready.
# Assumed: the check is set after 3 s, the pod takes 5 s to start, and the scheduler and the
#   controller are equally quick.
version: 1
description: A job starts before its admission check is Ready.
quirks: {admitBeforeChecksSync: true}
kueue: {featureGates: {DisableWaitForPodsReady: true}} # off, as in the test
manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: default}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: main}
    spec:
      namespaceSelector: {}
      resourceGroups:
        - coveredResources: [cpu]
          flavors: [{name: default, resources: [{name: cpu, nominalQuota: 1}]}]
      admissionChecksStrategy: {admissionChecks: [{name: check1}]}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: check1}, spec: {controllerName: example.com/test}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: main}}
checks:
  check1: [{after: 3s, state: Ready}]
workloads:
  - {name: job, queue: main, requests: {cpu: 1}, startup: 5s, runtime: 5s}
expect:
  - {event: job.QuotaReserved, within: 30s}
  - {order: [job.CheckAnswered, job.JobStarted]}
  - {event: job.Finished, after: job.CheckAnswered, within: 30s}
