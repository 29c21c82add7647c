description: Without a host level, pods are counted node by node. Two nodes of 6 CPUs hold two pods of 4, not three.
release: "0.20.0"
failsWith: kueue.featureGates.TASNodeFeasibilityForAllLevels=false
until: 2m
flavors: {f: {nodeLabels: {kind: cpu}, topologyName: dc}}
queues: {main: {cpu: 100}}
manifests: [{kind: Topology, metadata: {name: dc}, spec: {levels: [{nodeLabel: rack}]}}]
nodes: [{name: n, count: 2, labels: {kind: cpu}, domains: {rack: 2}, allocatable: {cpu: 6}}]
workloads:
  - {name: three, pods: 3, requests: {cpu: 4}}
  - {name: sets, podSets: [{name: a, pods: 2, requests: {cpu: 4}}, {name: b, requests: {cpu: 4}}]}
  - {name: two, submit: 1s, pods: 2, requests: {cpu: 4}, runtime: 1m}
  - {name: unseen, submit: 10s, requests: {cpu: 4}, runtime: 1s}
  - {name: late, submit: 20s, requests: {cpu: 1}, runtime: 1s}
expect:
  - {never: three.QuotaReserved, for: 100s}
  - {never: sets.QuotaReserved, for: 100s}
  - {order: [two.PodsReady, unseen.Admitted, two.Finished, late.Admitted]}
---
description: Without a host level, a node counts only if the pods tolerate its taints.
release: "0.20.0"
failsWith: kueue.featureGates.TASNodeFeasibilityForAllLevels=false
flavors: {f: {nodeLabels: {kind: cpu}, topologyName: dc}}
manifests: [{kind: Topology, metadata: {name: dc}, spec: {levels: [{nodeLabel: rack}]}}]
nodes:
  - {name: a, count: 1, labels: {kind: cpu, rack: a}, allocatable: {cpu: 2}, taints: [{key: spot, effect: NoSchedule}]}
  - {name: b, count: 1, labels: {kind: cpu, rack: b}, allocatable: {cpu: 4}}
workloads: [{name: w, requests: {cpu: 2}, runtime: 1s}]
expect: [{event: w.PodsReady, within: 5s}]
---
description: Pods that are left over form one smaller slice, which needs room too.
release: "0.20.0"
failsWith: kueue.featureGates.TASPartialSlices=false
flavors: {f: {nodeLabels: {kind: cpu}, topologyName: dc}}
queues: {main: {cpu: 100}}
manifests: [{kind: Topology, metadata: {name: dc}, spec: {levels: [{nodeLabel: kubernetes.io/hostname}]}}]
nodes: [{name: n, count: 2, labels: {kind: cpu}, allocatable: {cpu: 4}}]
defaults:
  requests: {cpu: 1}
  runtime: 10s
  topologyRequest: {podSetSliceRequiredTopology: kubernetes.io/hostname, podSetSliceSize: 3}
workloads: [{name: eight, pods: 8}, {name: seven, submit: 1s, pods: 7}]
expect: [{never: eight.QuotaReserved, for: 1m}, {event: seven.PodsReady, within: 5s}]
---
description: A leader goes to a node that its own selector allows, even one that its workers may not use.
release: "0.20.0"
failsWith: kueue.featureGates.TASLeaderPodSetFeasibility=false
flavors: {f: {nodeLabels: {kind: cpu}, topologyName: dc}}
manifests: [{kind: Topology, metadata: {name: dc}, spec: {levels: [{nodeLabel: rack}, {nodeLabel: kubernetes.io/hostname}]}}]
nodes:
  - {name: small, count: 1, labels: {kind: cpu, rack: a, role: leader}, allocatable: {cpu: 1}}
  - {name: large, count: 1, labels: {kind: cpu, rack: a, role: worker}, allocatable: {cpu: 4}}
workloads:
  - name: w
    runtime: 1s
    podSets:
      - {name: leader, requests: {cpu: 1}, nodeSelector: {role: leader}, topologyRequest: {required: rack, podSetGroupName: g}}
      - {name: workers, pods: 2, requests: {cpu: 1}, nodeSelector: {role: worker}, topologyRequest: {required: rack, podSetGroupName: g}}
expect: [{event: w.PodsReady, within: 5s}]
---
description: A pod set frees its nodes once all of its pods have succeeded, and not before.
release: "0.20.0"
failsWith: quirks.completedPodSetKeepsDomains=true
flavors: {f: {nodeLabels: {kind: cpu}, topologyName: dc}}
manifests: [{kind: Topology, metadata: {name: dc}, spec: {levels: [{nodeLabel: kubernetes.io/hostname}]}}]
nodes: [{name: n, count: 3, labels: {kind: cpu}, allocatable: {cpu: 1}}]
workloads:
  - name: a
    runtime: 1m
    podSets: [{name: prepare, pods: 2, requests: {cpu: 1}}, {name: train, requests: {cpu: 1}}]
    reclaimablePods: [{name: prepare, count: 1, after: 10s}, {name: prepare, count: 1, after: 20s}]
  - {name: b, submit: 1s, requests: {cpu: 1}, runtime: 1s}
expect: [{never: b.Admitted, for: 19s}, {order: [a.PodsReclaimed#2, b.PodsReady, a.Finished]}]
---
description: A new node retries only the queues that use its flavor.
release: "0.20.0"
failsWith: quirks.nodeChangeRetriesEveryQueue=true
flavors: {one: {nodeLabels: {kind: one}, topologyName: dc}, two: {nodeLabels: {kind: two}, topologyName: dc}}
queues:
  first: {resourceGroups: [{coveredResources: [cpu], flavors: [{name: one, resources: [{name: cpu, nominalQuota: 4}]}]}]}
  second: {resourceGroups: [{coveredResources: [cpu], flavors: [{name: one, resources: [{name: cpu, nominalQuota: 4}]}]}]}
manifests: [{kind: Topology, metadata: {name: dc}, spec: {levels: [{nodeLabel: kubernetes.io/hostname}]}}]
nodes:
  - {name: one, count: 1, labels: {kind: one}, allocatable: {cpu: 1}}
  - {name: two, count: 1, labels: {kind: two}, allocatable: {cpu: 1}}
workloads:
  - {name: a, queue: first, requests: {cpu: 1}, runtime: 10s}
  - {name: b, queue: second, submit: 1s, requests: {cpu: 1}, runtime: 10s}
events: [{at: 30s, scale: two, count: 2}, {at: 60s, scale: one, count: 2}]
expect: [{never: b.Admitted, for: 59s}, {event: b.Admitted, within: 65s}]
---
description: Admission fair sharing counts a workload that holds quota and still waits for its check.
release: "0.20.0"
failsWith: kueue.featureGates.AdmissionFairSharingAnchorAtQuotaReservation=false
kueue: {admissionFairSharing: {usageHalfLifeTime: 1h, usageSamplingInterval: 1m}}
queues:
  main:
    cpu: 10
    admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}
    admissionChecksStrategy: {admissionChecks: [{name: capacity}]}
manifests:
  - {kind: LocalQueue, metadata: {name: other}, spec: {clusterQueue: main}}
  - {kind: AdmissionCheck, metadata: {name: capacity}, spec: {controllerName: example.com/capacity}}
checks: {capacity: [{after: 0s, state: Ready}]}
workloads:
  - {name: a1, queue: main, requests: {cpu: 6}, runtime: 10m, checks: {capacity: [{after: 2h, state: Ready}]}}
  - {name: b1, queue: other, requests: {cpu: 4}, runtime: 1h}
  - {name: a2, queue: main, submit: 30m, requests: {cpu: 4}, runtime: 10m}
  - {name: b2, queue: other, submit: 31m, requests: {cpu: 4}, runtime: 10m}
expect: [{order: [b2.QuotaReserved, a2.QuotaReserved]}]
---
description: A head whose victim another head has taken finds a new victim in the same cycle. 0.19.2 has the gate too.
failsWith: kueue.featureGates.RecomputeAssignmentUponPreemptionTargetsOverlap=false
kueue: {featureGates: {RecomputeAssignmentUponPreemptionTargetsOverlap: true}}
queues:
  a: {cpu: 2, cohortName: all, preemption: {reclaimWithinCohort: Any}}
  b: {cpu: 2, cohortName: all, preemption: {reclaimWithinCohort: Any}}
  guest: {cpu: 0, cohortName: all}
defaults: {requests: {cpu: 2}, runtime: 1m}
workloads:
  - {name: v1, queue: guest, quotaRelease: 10s}
  - {name: v2, queue: guest, submit: 1s, quotaRelease: 10s}
  - {name: a, queue: a, submit: 5s}
  - {name: b, queue: b, submit: 5s}
expect: [{event: v1.Evicted, within: 5s}, {event: v2.Evicted, within: 5s}]
---
description: A head that fits once another head's victim has left waits as a preemptor, and so stays the head.
release: "0.20.0"
failsWith: kueue.featureGates.RecomputeAssignmentUponPreemptionTargetsOverlap=false
queues:
  a: {cpu: 2, cohortName: all, preemption: {reclaimWithinCohort: Any}}
  b: {cpu: 2, cohortName: all, preemption: {reclaimWithinCohort: Any}}
  guest: {cpu: 0, cohortName: all}
defaults: {requests: {cpu: 2}, runtime: 1m}
workloads:
  - {name: victim, queue: guest, requests: {cpu: 4}, quotaRelease: 10s}
  - {name: a, queue: a, submit: 5s, priority: 9}
  - {name: deferred, queue: b, submit: 5s}
  - {name: urgent, queue: b, submit: 7s, priority: 1}
expect: [{event: victim.Evicted, by: a}, {order: [deferred.Admitted, urgent.Admitted]}]
---
description: A preemptor that has lost its victim no longer goes ahead of higher priorities.
release: "0.19.3"
failsWith: quirks.failedPreemptorStaysAtHead=true
queues: {main: {cpu: 4, preemption: {withinClusterQueue: LowerPriority}}}
defaults: {requests: {cpu: 4}, runtime: 1m}
workloads:
  - {name: victim, quotaRelease: 30s}
  - {name: preemptor, submit: 5s, priority: 1}
  - {name: urgent, submit: 10s, priority: 2}
events: [{at: 7s, setPriority: victim, priority: 3}, {at: 20s, delete: victim}]
expect: [{order: [urgent.Admitted, preemptor.Admitted]}]
