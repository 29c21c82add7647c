description: A leader and its workers each fit beside an earlier entry of their cycle, and not both.
version: 1
seed: 1200
until: 4m
manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: Topology, metadata: {name: site}, spec: {levels: [{nodeLabel: example.com/block}, {nodeLabel: example.com/rack}]}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: plain}, spec: {}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: new}, spec: {nodeLabels: {kind: new}, topologyName: site}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: old}, spec: {nodeLabels: {kind: old}, topologyName: site}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: Cohort, metadata: {name: all}, spec: {}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: q0}, spec: {namespaceSelector: {}, resourceGroups: [{coveredResources: [example.com/gpu, cpu], flavors: [{name: new, resources: [{name: example.com/gpu, nominalQuota: 10}, {name: cpu, nominalQuota: 100}]}]}], preemption: {}}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: q0}, spec: {clusterQueue: q0}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: q1}, spec: {namespaceSelector: {}, resourceGroups: [{coveredResources: [example.com/gpu, cpu], flavors: [{name: new, resources: [{name: example.com/gpu, nominalQuota: 19}, {name: cpu, nominalQuota: 100}]}]}], cohortName: all, preemption: {reclaimWithinCohort: Any}}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: q1}, spec: {clusterQueue: q1}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: q2}, spec: {namespaceSelector: {}, resourceGroups: [{coveredResources: [example.com/gpu, cpu], flavors: [{name: new, resources: [{name: example.com/gpu, nominalQuota: 17}, {name: cpu, nominalQuota: 100}]}]}], cohortName: all, preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: q2}, spec: {clusterQueue: q2}}
nodes:
  - {name: new, count: 2, labels: {kind: new}, domains: {example.com/block: 4, example.com/rack: 2}, allocatable: {example.com/gpu: 4, cpu: 8}}
  - {name: old, count: 5, labels: {kind: old}, domains: {example.com/block: 4, example.com/rack: 2}, allocatable: {example.com/gpu: 4, cpu: 8}}
events: []
kueue: {waitForPodsReady: {timeout: 12s, blockAdmission: false, requeuingStrategy: {backoffBaseSeconds: 2}}, featureGates: {TASProfileMixed: true, TASFailedNodeReplacementFailFast: true, TASRecomputeAssignmentWithinSchedulingCycle: false}}
workloads:
  - {pods: 3, requests: {example.com/gpu: 2, cpu: 2}, topologyRequest: {unconstrained: true}, name: w0, submit: 6, queue: q1, priority: 1, runtime: 12, startup: 1s}
  - {pods: 3, requests: {example.com/gpu: 3, cpu: 5}, topologyRequest: {preferred: example.com/rack}, name: w1, submit: 22, queue: q2, priority: 2, runtime: 22, startup: [never, 1s], termination: 3s}
  - {pods: 1, requests: {example.com/gpu: 3, cpu: 3}, topologyRequest: {unconstrained: true}, name: w2, submit: 11, queue: q1, priority: 0, runtime: 23, startup: 1s}
  - {pods: 3, requests: {example.com/gpu: 1, cpu: 5}, topologyRequest: {preferred: example.com/rack}, name: w3, submit: 6, queue: q2, priority: 2, runtime: 25, startup: 2s}
  - {pods: 3, requests: {example.com/gpu: 2, cpu: 2}, topologyRequest: {preferred: example.com/block}, name: w4, submit: 4, queue: q0, priority: 1, runtime: 3, startup: 1s, termination: 3s}
  - {podSets: [{name: leader, requests: {example.com/gpu: 1}, topologyRequest: {required: example.com/block, podSetGroupName: group}}, {name: workers, pods: 2, requests: {example.com/gpu: 3, cpu: 4}, topologyRequest: {required: example.com/block, podSetGroupName: group}}], name: w5, submit: 26, queue: q1, priority: 0, runtime: 27, startup: 2s, termination: 3s}
  - {pods: 1, requests: {example.com/gpu: 3, cpu: 5}, topologyRequest: {preferred: example.com/block}, name: w6, submit: 14, queue: q0, priority: 0, runtime: 20, startup: [never, 1s], termination: 3s}
  - {pods: 3, requests: {example.com/gpu: 4, cpu: 2}, topologyRequest: {preferred: example.com/rack}, name: w7, submit: 1, queue: q1, priority: 2, runtime: 12, startup: 1s, termination: 3s}
  - {podSets: [{name: leader, requests: {example.com/gpu: 1}, topologyRequest: {required: example.com/block, podSetGroupName: group}}, {name: workers, pods: 1, requests: {example.com/gpu: 1, cpu: 4}, topologyRequest: {required: example.com/block, podSetGroupName: group}}], name: w8, submit: 29, queue: q2, priority: 1, runtime: 4, startup: 1s}
  - {pods: 1, requests: {example.com/gpu: 3, cpu: 4}, topologyRequest: {required: example.com/block}, name: w9, submit: 20, queue: q2, priority: 1, runtime: 24, startup: 1s}
  - {pods: 1, requests: {example.com/gpu: 4, cpu: 4}, topologyRequest: {}, name: w10, submit: 19, queue: q0, priority: 1, runtime: 14, startup: 1s, termination: 3s}
  - {pods: 2, requests: {example.com/gpu: 3, cpu: 1}, topologyRequest: {preferred: example.com/rack, podSetSliceRequiredTopology: example.com/rack, podSetSliceSize: 2}, name: w11, submit: 14, queue: q0, priority: 0, runtime: 19, startup: 1s, termination: 3s}
  - {pods: 3, requests: {example.com/gpu: 1, cpu: 1}, topologyRequest: {required: example.com/rack}, name: w12, submit: 17, queue: q2, priority: 0, runtime: 6, startup: 2s, termination: 3s}
  - {pods: 2, requests: {example.com/gpu: 4, cpu: 5}, topologyRequest: {podSetSliceRequiredTopology: example.com/rack, podSetSliceSize: 2}, name: w13, submit: 28, queue: q2, priority: 1, runtime: 17, startup: 1s, termination: 3s}
  - {pods: 3, requests: {example.com/gpu: 1, cpu: 2}, topologyRequest: {unconstrained: true}, name: w14, submit: 25, queue: q1, priority: 2, runtime: 9, startup: 1s, termination: 3s}
  - {podSets: [{name: leader, requests: {example.com/gpu: 1}, topologyRequest: {required: example.com/block, podSetGroupName: group}}, {name: workers, pods: 2, requests: {example.com/gpu: 1, cpu: 4}, topologyRequest: {required: example.com/block, podSetGroupName: group}}], name: w15, submit: 9, queue: q1, priority: 0, runtime: 4, startup: [never, 1s]}
  - {pods: 1, requests: {example.com/gpu: 2, cpu: 3}, topologyRequest: {unconstrained: true}, name: w16, submit: 3, queue: q0, priority: 1, runtime: 11, startup: 1s}
  - {pods: 1, requests: {example.com/gpu: 4, cpu: 2}, topologyRequest: {preferred: example.com/block}, name: w17, submit: 20, queue: q2, priority: 1, runtime: 7, startup: [never, 1s]}
  - {pods: 4, requests: {example.com/gpu: 3, cpu: 3}, topologyRequest: {podSetSliceRequiredTopology: example.com/rack, podSetSliceSize: 2}, name: w18, submit: 23, queue: q0, priority: 0, runtime: 27, startup: [never, 1s]}
  - {pods: 6, requests: {example.com/gpu: 1, cpu: 5}, topologyRequest: {podSetSliceRequiredTopology: example.com/rack, podSetSliceSize: 2}, name: w19, submit: 18, queue: q2, priority: 0, runtime: 21, startup: 1s}
  - {pods: 4, requests: {example.com/gpu: 1, cpu: 4}, topologyRequest: {unconstrained: true, podSetSliceRequiredTopology: example.com/rack, podSetSliceSize: 2}, name: w20, submit: 16, queue: q0, priority: 2, runtime: 24, startup: 2s}
  - {pods: 2, requests: {example.com/gpu: 1, cpu: 3}, topologyRequest: {preferred: example.com/block, podSetSliceRequiredTopology: example.com/rack, podSetSliceSize: 2}, name: w21, submit: 20, queue: q0, priority: 1, runtime: 3, startup: 2s, termination: 3s}
  - {pods: 3, requests: {example.com/gpu: 4, cpu: 5}, topologyRequest: {required: example.com/rack}, name: w22, submit: 23, queue: q0, priority: 2, runtime: 9, startup: 1s}
  - {pods: 1, requests: {example.com/gpu: 4, cpu: 2}, topologyRequest: {preferred: example.com/rack}, name: w23, submit: 13, queue: q2, priority: 2, runtime: 27, startup: 1s, termination: 3s}
