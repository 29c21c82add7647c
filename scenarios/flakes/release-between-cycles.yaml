# Thread: kueue#9476. Fails on some seeds, and on none with --variant fixed.
# Known: the queues, the sizes, the steps and the race. The second cycle starts before the second
#   workload's quota is free, so its head is set aside, and the next head takes that quota. Kueue had
#   no SchedulingEquivalenceHashing then, which would set both heads aside.
# Assumed: 50 ms between the two finishes, a batch of 20 ms before the retry, the test's 250 ms poll,
#   and 4 s for the usage of `a` to rise.
version: 1
description: When one LocalQueue's two workloads finish, each of two idle LocalQueues gets one admission.
kueue:
  admissionFairSharing: {usageHalfLifeTime: 1s, usageSamplingInterval: 1s}
  featureGates: {DisableWaitForPodsReady: true, SchedulingEquivalenceHashing: false}
latency: {podPlacement: 0, podRemoval: 0, jobStatus: 0, requeueBatch: 20ms} # the test has Workloads, and no pods
manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: default}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: a}, spec: {clusterQueue: main}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: b}, spec: {clusterQueue: main}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: c}, spec: {clusterQueue: main}}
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
  - {name: a1, queue: a}
  - {name: a2, queue: a}
  - {name: b1, queue: b, submitAfter: full}
  - {name: b2, queue: b, submitAfter: full}
  - {name: c1, queue: c, submitAfter: two-wait}
events:
  - {name: full, waitFor: {clusterQueue: main, admitted: 2}, delay: 250ms}
  - {name: two-wait, after: full, waitFor: {clusterQueue: main, pending: 2}, delay: 250ms}
  - {name: first, after: two-wait, waitFor: {clusterQueue: main, pending: 3}, delay: 4s, finish: a1}
  - {name: second, after: first, delay: 50ms, finish: a2}
expect:
  - {eventually: {workload: c1, is: Admitted}, after: second, within: 10s}
  - {eventually: {queue: b, admitted: 1}, after: second, within: 10s}
variants:
  # The fix polls for an admission between the two finishes.
  fixed:
    events[second].waitFor: {clusterQueue: main, admitted: 2}
    events[second].delay: 250ms
