# Thread: kueue#1090. Fails on some seeds; passes with --set quirks.admitBeforeChecksSync=false.
# Known: after the false start of two-step-admission.yaml, the Job was still suspended 30 s after
#   its check was Ready. The thread never found out why.
# Assumed: the `lose` event below. It is one fault that gives what was seen, not a diagnosis.
#   So are the times, as in two-step-admission.yaml.
version: 1
description: After a false start, the job is not running 30 s after its check is Ready.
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
events:
  - {after: job.JobSuspended, lose: startJob, workload: job} # an assumption
expect:
  - {event: job.PodsReady, after: job.CheckAnswered, within: 30s}
