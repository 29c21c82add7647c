description: Five tasks on two pods take three waves.
workloads: [{name: a, pods: 2, completions: 5, requests: {cpu: 1}, runtime: 10s}]
expect: [{never: a.Finished, for: 29s}, {event: a.Finished, within: 30s}, {never: a.PodsNotReady}]
---
description: A Job has no more pods than completions.
workloads: [{name: a, pods: 8, completions: 3, requests: {cpu: 1}, runtime: 10s}]
expect: [{event: a.QuotaReserved, pods: 3, within: 0s}, {event: a.Finished, within: 10s}]
---
description: Half the pods take twice as long.
queues: {main: {cpu: 2}}
workloads: [{name: a, pods: 4, minPods: 2, completions: 4, requests: {cpu: 1}, runtime: 1h}]
expect: [{event: a.QuotaReserved, pods: 2, within: 0s}, {never: a.Finished, for: 119m}, {event: a.Finished, within: 2h}]
---
description: Finished tasks survive an eviction, and the Job comes back for the pods that it still needs.
workloads: [{name: a, pods: 4, completions: 5, requests: {cpu: 1}, runtime: 10s, startup: [0s, 5s]}]
events: [{at: 15s, deactivate: a}, {at: 20s, reactivate: a}]
expect:
  - {event: a.PodsReclaimed, pods: 3, within: 10s}
  - {event: a.QuotaReserved#2, pods: 1, within: 20s}
  - {event: a.PodsReady#2, within: 20s}
  - {never: a.Finished, for: 34s}
  - {event: a.Finished, within: 35s}
---
description: A task resumes from its checkpoint.
workloads: [{name: a, pods: 2, completions: 2, requests: {cpu: 1}, runtime: 100s, checkpoint: 30s}]
events: [{at: 70s, deactivate: a}, {at: 80s, reactivate: a}]
expect: [{never: a.Finished, for: 119s}, {event: a.Finished, within: 120s}]
---
description: A lost node costs a Job of tasks only the task that ran there.
nodes: [{name: pool, count: 2, allocatable: {cpu: 1}}]
workloads: [{name: a, pods: 2, completions: 2, requests: {cpu: 1}, runtime: 100s}]
events: [{at: 49s, loseNode: pool-1, for: 5s}]
expect:
  - {event: a.PodsNotReady, within: 49s}
  - {event: a.PodsReclaimed, pods: 1, within: 100s}
  - {never: a.Finished, for: 159s}
  - {event: a.Finished, within: 160s}
---
description: Pods of a gang that end early give back their quota and their nodes.
nodes: [{name: pool, count: 4, allocatable: {cpu: 1}}]
workloads:
  - {name: a, pods: 4, requests: {cpu: 1}, runtime: 1h, reclaimablePods: [{count: 3, after: 10m}]}
  - {name: b, submit: 1m, pods: 3, requests: {cpu: 1}}
expect: [{never: b.Admitted, for: 599s}, {event: b.PodsReady, within: 10m}, {never: a.Finished, for: 59m}, {event: a.Finished, within: 1h}]
---
description: With the gate ReclaimablePods off, they keep their quota.
kueue: {featureGates: {ReclaimablePods: false}}
workloads:
  - {name: a, pods: 4, completions: 5, requests: {cpu: 1}, runtime: 10s}
  - {name: b, submit: 1s, requests: {cpu: 1}}
expect: [{never: a.PodsReclaimed}, {order: [a.Finished, b.Admitted]}]
---
description: A Job fails at its deadline, and frees its quota.
workloads: [{name: a, requests: {cpu: 4}, runtime: 1h, activeDeadline: 600s}, {name: b, submit: 1s, requests: {cpu: 4}}]
expect: [{never: a.Finished, for: 599s}, {event: a.Finished, reason: Failed, within: 600s}, {event: b.Admitted, within: 600s}]
---
description: The deadline counts from each start, and the Job is Failed only once its pods have terminated.
workloads: [{name: a, requests: {cpu: 1}, activeDeadline: 60s, termination: 30s}]
events: [{at: 50s, deactivate: a}, {at: 100s, reactivate: a}]
expect: [{never: a.Finished, for: 189s}, {event: a.Finished, reason: Failed, within: 190s}]
---
description: Each pod of a lost node is a failure, so two make the wait 20 s.
nodes: [{name: pool, count: 1, allocatable: {cpu: 2}}]
workloads: [{name: a, pods: 2, requests: {cpu: 1}, backoffLimit: 2}]
events: [{at: 9s, loseNode: pool-0, for: 1s}, {at: 59s, loseNode: pool-0, for: 1s}]
expect: [{never: a.PodsReady#2, for: 29s}, {event: a.PodsReady#2, within: 30s}, {event: a.Finished, reason: Failed, within: 60s}]
---
description: An eviction does not end the wait for a failed pod's replacement, and its own pods are no failures.
nodes: [{name: pool, count: 3, allocatable: {cpu: 1}}]
workloads: [{name: a, pods: 2, requests: {cpu: 1}, backoffLimit: 1}]
events: [{at: 9s, loseNode: pool-0}, {at: 11s, deactivate: a}, {at: 12s, reactivate: a}]
expect: [{event: a.Admitted#2, within: 12s}, {never: a.PodsReady#2, for: 19s}, {event: a.PodsReady#2, within: 20s}, {never: a.Finished}]
---
description: A node that is lost twice is back when the longer loss ends.
nodes: [{name: pool, hostNames: [rack1-a], allocatable: {cpu: 1}}]
workloads: [{name: a, submit: 5s, requests: {cpu: 1}}]
events: [{at: 0s, loseNode: rack1-a, for: 1m}, {at: 1s, loseNode: rack1-a, for: 10s}]
expect: [{never: a.PodsReady, for: 59s}, {event: a.PodsReady, within: 1m}]
---
description: A running workload whose priority is lowered can be preempted.
queues: {main: {cpu: 4, preemption: {withinClusterQueue: LowerPriority}}}
workloads: [{name: a, priority: 5, requests: {cpu: 4}}, {name: b, submit: 1s, priority: 3, requests: {cpu: 4}}]
events: [{at: 1m, setPriority: a, priority: 1}]
expect: [{never: a.Evicted, for: 59s}, {event: b.Admitted, within: 1m}]
---
description: A pod that asks for a device tolerates the taint of that name.
queues: {main: {resourceGroups: [{coveredResources: [nvidia.com/gpu], flavors: [{name: f, resources: [{name: nvidia.com/gpu, nominalQuota: 8}]}]}]}}
nodes: [{name: pool, allocatable: {nvidia.com/gpu: 8}, taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]}]
workloads: [{name: a, requests: {nvidia.com/gpu: 1}}]
expect: [{event: a.PodsReady, within: 0s}]
---
description: Without the admission plugin it does not.
extendedResourceToleration: false
queues: {main: {resourceGroups: [{coveredResources: [nvidia.com/gpu], flavors: [{name: f, resources: [{name: nvidia.com/gpu, nominalQuota: 8}]}]}]}}
nodes: [{name: pool, allocatable: {nvidia.com/gpu: 8}, taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]}]
workloads: [{name: a, requests: {nvidia.com/gpu: 1}}]
expect: [{never: a.PodsReady, for: 1h}]
---
description: The score counts the pod in, so one that needs memory joins the node that is short of cpu.
kueue: {resources: {quotaCheckStrategy: IgnoreUndeclared}}
queues: {main: {cpu: 100}}
nodes: [{name: pool, count: 2, allocatable: {cpu: 10, memory: 10Gi}}]
workloads:
  - {name: cores, requests: {cpu: 5, memory: 1Gi}}
  - {name: bytes, submit: 1s, requests: {cpu: 1, memory: 4Gi}}
  - {name: more-bytes, submit: 2s, requests: {cpu: 1, memory: 4Gi}}
events: [{at: 10s, loseNode: pool-0}]
expect: [{event: more-bytes.PodsNotReady, within: 10s}, {never: bytes.PodsNotReady, for: 1m}]
---
description: The score ignores devices, so a small pod joins the node that has few left, and leaves a whole one.
kueue: {resources: {quotaCheckStrategy: IgnoreUndeclared}}
queues: {main: {cpu: 100}}
nodes: [{name: pool, count: 2, allocatable: {cpu: 64, nvidia.com/gpu: 8}}]
workloads:
  - {name: busy, requests: {cpu: 16}}
  - {name: lean, submit: 1s, requests: {cpu: 1, nvidia.com/gpu: 6}}
  - {name: small, submit: 2s, requests: {cpu: 1, nvidia.com/gpu: 1}}
  - {name: whole, submit: 3s, requests: {cpu: 1, nvidia.com/gpu: 8}}
expect: [{event: whole.PodsReady, within: 3s}]
---
description: A PreferNoSchedule taint outweighs an emptier node.
nodes: [{name: shunned, allocatable: {cpu: 64}, taints: [{key: spare, effect: PreferNoSchedule}]}, {name: plain, allocatable: {cpu: 1}}]
workloads: [{name: a, requests: {cpu: 1}}, {name: b, submit: 1s, requests: {cpu: 1}}]
events: [{at: 10s, loseNode: shunned-0}]
expect: [{never: a.PodsNotReady, for: 1m}, {event: b.PodsNotReady, within: 10s}]
---
description: A pod of a higher PriorityClass takes the node once the lowest pod has terminated.
manifests: [{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}]
nodes: [{name: pool, count: 2, allocatable: {cpu: 1}}]
workloads:
  - {name: middle, requests: {cpu: 1}, podPriority: 5}
  - {name: low, requests: {cpu: 1}, termination: 30s}
  - {name: urgent, submit: 1m, requests: {cpu: 1}, priorityClass: high, runtime: 1m}
expect:
  - {event: low.PodsNotReady, within: 1m}
  - {never: urgent.PodsReady, for: 89s}
  - {event: urgent.PodsReady, within: 90s}
  - {event: low.PodsReady#2, reason: Recovered, within: 150s}
  - {never: middle.PodsNotReady}
---
description: With preemptionPolicy Never it only goes first in line. Kueue's own priority does neither.
manifests: [{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: polite}, value: 1000, preemptionPolicy: Never}]
nodes: [{name: pool, allocatable: {cpu: 1}}]
defaults: {requests: {cpu: 1}, runtime: 1m}
workloads: [{name: first}, {name: second, submit: 1s, priority: 2000}, {name: third, submit: 2s, podPriorityClass: polite}]
expect: [{never: first.PodsNotReady}, {order: [first.Finished, third.Finished, second.Finished]}]
