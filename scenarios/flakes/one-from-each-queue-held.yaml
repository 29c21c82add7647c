# Thread: kueue#9471, which rewrote the test of one-from-each-queue.yaml. Passes on every seed.
# Known: the ClusterQueue is held until four workloads are pending, so all its quota comes free at once.
# Assumed: the test's 250 ms poll.
version: 1
description: When a held ClusterQueue is resumed, each of its two LocalQueues gets one admission.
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
      stopPolicy: Hold
      namespaceSelector: {}
      admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}
      resourceGroups: &quota
        - coveredResources: [cpu]
          flavors: [{name: default, resources: [{name: cpu, nominalQuota: 8}]}]
defaults: {requests: {cpu: 4}}
workloads:
  - {name: a1, queue: a}
  - {name: a2, queue: a}
  - {name: b1, queue: b}
  - {name: b2, queue: b}
events:
  - name: resume
    waitFor: {clusterQueue: main, pending: 4}
    delay: 250ms
    apply:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: ClusterQueue
      metadata: {name: main}
      spec:
        namespaceSelector: {}
        admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}
        resourceGroups: *quota
  - {name: settled, after: resume, waitFor: {clusterQueue: main, admitted: 2}}
expect:
  - {eventually: {queue: a, admitted: 1}, after: settled, within: 10s}
