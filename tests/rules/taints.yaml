description: A cordon and a NoSchedule taint keep new pods off, and leave those that run.
nodes: [{name: pool, count: 2, allocatable: {cpu: 2}}]
workloads:
  - {name: old, requests: {cpu: 1}}
  - {name: new, submit: 10s, requests: {cpu: 1}}
  - {name: tolerant, submit: 10s, requests: {cpu: 1}, tolerations: [{key: repair, operator: Exists}]}
events:
  - {at: 5s, cordonNode: pool-0, for: 1m}
  - {at: 5s, taintNode: pool-1, taint: {key: repair, effect: NoSchedule}}
expect:
  - {never: old.PodsNotReady}
  - {event: tolerant.PodsReady, within: 10s}
  - {never: new.PodsReady, for: 64s}
  - {event: new.PodsReady, within: 65s}
---
description: A NoExecute taint deletes each pod when its toleration runs out, unless the taint has gone by then.
nodes: [{name: pool, count: 1, allocatable: {cpu: 4}}]
defaults: {requests: {cpu: 1}}
workloads:
  - {name: none}
  - {name: short, tolerations: [{key: repair, effect: NoExecute, tolerationSeconds: 20}]}
  - {name: long, tolerations: [{key: repair, effect: NoExecute, tolerationSeconds: 90}]}
  - {name: always, tolerations: [{key: repair}]}
events: [{at: 10s, taintNode: pool-0, taint: {key: repair, effect: NoExecute}, for: 1m}]
expect:
  - {event: none.PodsNotReady, within: 10s}
  - {never: none.PodsReady#2, for: 69s}
  - {event: none.PodsReady#2, within: 70s}
  - {never: short.PodsNotReady, for: 29s}
  - {event: short.PodsNotReady, within: 30s}
  - {never: long.PodsNotReady}
  - {never: always.PodsNotReady}
---
description: Every pod tolerates an unreachable node for five minutes.
nodes: [{name: pool, count: 1, allocatable: {cpu: 4}}]
workloads: [{name: a, requests: {cpu: 1}, backoffLimit: 0}]
events: [{at: 10s, taintNode: pool-0, taint: {key: node.kubernetes.io/unreachable, effect: NoExecute}}]
expect: [{never: a.PodsNotReady, for: 309s}, {event: a.Finished, reason: Failed, within: 311s}]
---
description: A pod takes a node with a PreferNoSchedule taint last.
nodes: [{name: pool, count: 2, allocatable: {cpu: 1}}]
defaults: {requests: {cpu: 1}}
workloads: [{name: a, submit: 1s}, {name: b, submit: 2s}]
events: [{at: 0s, taintNode: pool-0, taint: {key: old, effect: PreferNoSchedule}}, {at: 10s, loseNode: pool-0}]
expect: [{never: a.PodsNotReady, for: 1m}, {event: b.PodsNotReady}]
---
description: A topology has no room on a cordoned or tainted node, and is tried again when the node is back.
flavors: {f: {topologyName: t, nodeLabels: {kind: n}}}
manifests: [{apiVersion: kueue.x-k8s.io/v1beta2, kind: Topology, metadata: {name: t}, spec: {levels: [{nodeLabel: kubernetes.io/hostname}]}}]
nodes: [{name: pool, count: 2, labels: {kind: n}, allocatable: {cpu: 1}}]
defaults: {requests: {cpu: 1}}
workloads: [{name: a, submit: 1s}, {name: b, submit: 2s}]
events:
  - {at: 0s, cordonNode: pool-0, for: 20s}
  - {at: 0s, taintNode: pool-1, taint: {key: repair, effect: NoSchedule}, for: 40s}
expect:
  - {never: a.Admitted, for: 19s}
  - {event: a.PodsReady, within: 20s}
  - {never: b.Admitted, for: 39s}
  - {event: b.PodsReady, within: 40s}
---
description: Kueue replaces a tainted node once the workload's pods on it have ended.
flavors: {f: {topologyName: t, nodeLabels: {kind: n}}}
manifests: [{apiVersion: kueue.x-k8s.io/v1beta2, kind: Topology, metadata: {name: t}, spec: {levels: [{nodeLabel: kubernetes.io/hostname}]}}]
nodes: [{name: pool, count: 2, labels: {kind: n}, allocatable: {cpu: 1}}]
workloads: [{name: a, requests: {cpu: 1}, tolerations: [{key: repair, effect: NoExecute, tolerationSeconds: 20}]}]
events:
  - {at: 5s, taintNode: pool-0, taint: {key: old, effect: NoSchedule}}
  - {at: 10s, taintNode: pool-0, taint: {key: repair, effect: NoExecute}}
expect:
  - {never: a.TopologyAssigned#2, for: 31s}
  - {event: a.TopologyAssigned#2, within: 32s}
  - {event: a.PodsReady#2, reason: Recovered, within: 40s}
  - {never: a.Evicted}
---
description: With no node to take the tainted one's place, the workload is evicted.
flavors: {f: {topologyName: t, nodeLabels: {kind: n}}}
manifests: [{apiVersion: kueue.x-k8s.io/v1beta2, kind: Topology, metadata: {name: t}, spec: {levels: [{nodeLabel: kubernetes.io/hostname}]}}]
nodes: [{name: pool, count: 1, labels: {kind: n}, allocatable: {cpu: 1}}]
workloads: [{name: a, requests: {cpu: 1}}]
events: [{at: 10s, taintNode: pool-0, taint: {key: repair, effect: NoExecute}}]
expect: [{event: a.Evicted, reason: NodeFailures, within: 12s}]
---
description: A taint that goes before the second pass leaves the assignment as it is.
flavors: {f: {topologyName: t, nodeLabels: {kind: n}}}
manifests: [{apiVersion: kueue.x-k8s.io/v1beta2, kind: Topology, metadata: {name: t}, spec: {levels: [{nodeLabel: kubernetes.io/hostname}]}}]
nodes: [{name: pool, count: 1, labels: {kind: n}, allocatable: {cpu: 1}}]
workloads: [{name: a, requests: {cpu: 1}}]
events: [{at: 10s, taintNode: pool-0, taint: {key: repair, effect: NoExecute}, for: 500ms}]
expect: [{never: a.Evicted}, {event: a.PodsReady#2, within: 20s}]
---
description: Without TASReplaceNodeOnNodeTaints the workload stays tied to the tainted node.
flavors: {f: {topologyName: t, nodeLabels: {kind: n}}}
manifests: [{apiVersion: kueue.x-k8s.io/v1beta2, kind: Topology, metadata: {name: t}, spec: {levels: [{nodeLabel: kubernetes.io/hostname}]}}]
kueue: {featureGates: {TASReplaceNodeOnNodeTaints: false}}
nodes: [{name: pool, count: 2, labels: {kind: n}, allocatable: {cpu: 1}}]
workloads: [{name: a, requests: {cpu: 1}}]
events: [{at: 10s, taintNode: pool-0, taint: {key: repair, effect: NoExecute}}]
expect: [{never: a.TopologyAssigned#2, for: 10m}, {never: a.PodsReady#2, for: 10m}]
---
description: Without TASReplaceNodeOnPodTermination, Kueue does not wait for the pods to end.
flavors: {f: {topologyName: t, nodeLabels: {kind: n}}}
manifests: [{apiVersion: kueue.x-k8s.io/v1beta2, kind: Topology, metadata: {name: t}, spec: {levels: [{nodeLabel: kubernetes.io/hostname}]}}]
kueue: {featureGates: {TASReplaceNodeOnPodTermination: false}}
nodes: [{name: pool, count: 2, labels: {kind: n}, allocatable: {cpu: 1}}]
workloads: [{name: a, requests: {cpu: 1}}]
events: [{at: 10s, cordonNode: pool-0}]
expect: [{event: a.TopologyAssigned#2, within: 11s}]
---
description: A cycle assigns a node that was cordoned after its snapshot. Kueue fails the pod that waits for that node, and replaces the node.
flavors: {f: {topologyName: t, nodeLabels: {kind: n}}}
manifests: [{apiVersion: kueue.x-k8s.io/v1beta2, kind: Topology, metadata: {name: t}, spec: {levels: [{nodeLabel: kubernetes.io/hostname}]}}]
delays: [{reaction: cycle, takes: 2s}]
nodes: [{name: pool, count: 2, labels: {kind: n}, allocatable: {cpu: 1}}]
workloads: [{name: a, requests: {cpu: 1}}]
events: [{at: 1s, cordonNode: pool-0}]
expect:
  - {event: a.Admitted, within: 2s}
  - {event: a.TopologyAssigned#2, within: 4s}
  - {never: a.PodsReady, for: 11s}
  - {event: a.PodsReady, within: 13s}
