# Thread: kueue#9699. Passes on every seed.
# Known: the queues, the sizes and the steps. The thread names no race. The test failed on the pull request
#   kueue#9698 before it was merged, that pull request fixed it, and the test was not changed.
# Assumed: the test's 250 ms poll, and that Kueue sees both creations before the finish, as one watch has all three.
version: 1
description: Of two workloads that wait in a StrictFIFO queue, the later one is admitted, as its LocalQueue has used less.
kueue:
  admissionFairSharing: {usageHalfLifeTime: 1s, usageSamplingInterval: 1s}
  featureGates: {DisableWaitForPodsReady: true}
latency: {podPlacement: 0, podRemoval: 0, jobStatus: 0} # the test has Workloads, and no pods
manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: default}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: a}, spec: {clusterQueue: main}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: b}, spec: {clusterQueue: main}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: main}
    spec:
      namespaceSelector: {}
      cohortName: all
      queueingStrategy: StrictFIFO
      admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}
      resourceGroups: &quota
        - coveredResources: [cpu]
          flavors: [{name: default, resources: [{name: cpu, nominalQuota: 16}]}]
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: lender}
    spec: {namespaceSelector: {}, cohortName: all, resourceGroups: *quota}
defaults: {requests: {cpu: 32}}
workloads:
  - {name: old, queue: a}
  - {name: a1, queue: a, submitAfter: old.Admitted, submit: 250ms}
  - {name: b1, queue: b, submitAfter: a1.Created}
events:
  - {name: freed, waitFor: {clusterQueue: main, pending: 2}, finish: old}
expect:
  - {eventually: {workload: b1, is: Admitted}, after: freed, within: 10s}
  - {consistently: {workload: a1, is: Pending}, after: freed}
