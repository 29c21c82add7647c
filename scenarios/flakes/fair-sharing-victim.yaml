# Thread: kueue#7004. The test as it is in 0.19.2. Passes on every seed; fails on some with
#   --set 'workloads[*].priority=0', as the test did before it had priorities.
# Known: the queues, the sizes and the priorities, and that each workload is created once the one
#   before is admitted. Between equal shares and priorities, the later reservation is the victim,
#   and reservation times are whole seconds.
# Assumed: the test's 250 ms poll before each creation.
version: 1
description: A guaranteed workload reclaims its quota from one of two best-effort workloads, the right one.
kueue:
  fairSharing: {preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]}
  featureGates: {DisableWaitForPodsReady: true}
latency: {podPlacement: 0, podRemoval: 0, jobStatus: 0} # the test has Workloads, and no pods
manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: default}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: a}, spec: {clusterQueue: best-effort-a}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: b}, spec: {clusterQueue: best-effort-b}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: g}, spec: {clusterQueue: guaranteed}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: best-effort-a}
    spec: &best-effort
      namespaceSelector: {}
      cohortName: all
      resourceGroups:
        - coveredResources: [cpu]
          flavors: [{name: default, resources: [{name: cpu, nominalQuota: 0}]}]
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: best-effort-b}, spec: *best-effort}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: guaranteed}
    spec:
      namespaceSelector: {}
      cohortName: all
      preemption: {reclaimWithinCohort: Any}
      resourceGroups:
        - coveredResources: [cpu]
          flavors: [{name: default, resources: [{name: cpu, nominalQuota: 8}]}]
defaults: {requests: {cpu: 4}}
workloads:
  - {name: a, queue: a, priority: 2}
  - {name: b, queue: b, priority: 1, submitAfter: a.Admitted, submit: 250ms}
  - {name: guaranteed, queue: g, submitAfter: b.Admitted, submit: 250ms}
expect:
  - {event: b.Evicted, reason: Preempted, by: guaranteed}
  - {event: guaranteed.Admitted, after: b.Evicted, within: 10s}
  - {event: "*.Evicted", count: 1}
