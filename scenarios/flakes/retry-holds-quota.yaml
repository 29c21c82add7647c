# No thread: recorded on Kueue 0.19.2 (tests/recordings/lifecycle/check-retry-after).
# Fails; passes with --set quirks.retryDelayHoldsQuota=false.
# Known: a Retry with requeueAfterSeconds sets requeueAt first, and the controller waits for it
#   before it evicts.
# Assumed: that the quota is meant to be free during the delay.
version: 1
description: A workload holds its quota through the delay of an admission check's Retry.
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
      admissionChecksStrategy: {admissionChecks: [{name: capacity}]}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: capacity}, spec: {controllerName: example.com/test}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: main}}
checks:
  capacity: [{after: 1s, state: Ready}]
defaults: {queue: main, requests: {cpu: 1}, runtime: 5s}
workloads:
  - name: a
    checks:
      capacity: [{after: 2s, state: Retry, requeueAfter: 1m}, {after: 1s, state: Ready}]
  - {name: b, submitAfter: a.QuotaReserved}
expect:
  - {event: b.QuotaReserved, after: a.CheckAnswered, within: 10s}
