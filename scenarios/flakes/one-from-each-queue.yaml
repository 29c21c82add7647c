# Thread: kueue#7172. Fails on some seeds; one-from-each-queue-held.yaml is the test as kueue#9471 rewrote it.
# Known: the queues, the sizes and the steps. In the thread's log the two finishes are 23 ms apart, cycles
#   run between them, and both admissions go to `a`. Kueue had no SchedulingEquivalenceHashing then.
# Assumed: that both heads of `b` are set aside before the second finish. The log also shows usage that
#   lacks the first entry penalty, which the Kueue of that time allowed and this model does not.
#   Also 50 ms between the finishes, a batch of 20 ms, the test's 250 ms poll, and 5 s for usage to rise.
version: 1
description: When two LocalQueues' workloads finish, each LocalQueue gets one admission.
kueue:
  admissionFairSharing: {usageHalfLifeTime: 1s, usageSamplingInterval: 1s}
  featureGates: {DisableWaitForPodsReady: true, SchedulingEquivalenceHashing: false}
latency: {podPlacement: 0, podRemoval: 0, jobStatus: 0, requeueBatch: 20ms} # the test has Workloads, and no pods
manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: default}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: a}, spec: {clusterQueue: main}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: b}, spec: {clusterQueue: main}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: main}
    spec:
      namespaceSelector: {}
      admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}
      resourceGroups:
        - coveredResources: [cpu]
          flavors: [{name: default, resources: [{name: cpu, nominalQuota: 8}]}]
defaults: {requests: {cpu: 4}}
workloads:
  - {name: a0, queue: a}
  - {name: b0, queue: b}
  - {name: a1, queue: a, submitAfter: full}
  - {name: a2, queue: a, submitAfter: full}
  - {name: b1, queue: b, submitAfter: two-wait}
  - {name: b2, queue: b, submitAfter: two-wait}
events:
  - {name: full, waitFor: {clusterQueue: main, reserving: 2}, delay: 250ms}
  - {name: two-wait, after: full, waitFor: {clusterQueue: main, pending: 2}, delay: 250ms}
  - {name: first, after: two-wait, waitFor: {clusterQueue: main, pending: 4}, delay: 5s, finish: a0}
  - {name: second, after: first, delay: 50ms, finish: b0}
  - {name: settled, after: second, waitFor: {clusterQueue: main, admitted: 2}}
expect:
  - {eventually: {queue: a, admitted: 1}, after: settled, within: 10s}
