description: >-
  `large` needs 8 GPUs on one node, and three nodes have 3 free each. While one is tainted, the others have too few
  even together.
version: 1
until: 90m
manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: Topology, metadata: {name: hosts}, spec: {levels: [{nodeLabel: kubernetes.io/hostname}]}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: gpu}, spec: {nodeLabels: {pool: gpu}, topologyName: hosts}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: a}, spec: {clusterQueue: a}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: a}
    spec:
      namespaceSelector: {}
      resourceGroups: [{coveredResources: [nvidia.com/gpu], flavors: [{name: gpu, resources: [{name: nvidia.com/gpu, nominalQuota: 24}]}]}]
nodes:
  - {name: gpu, count: 3, labels: {pool: gpu}, allocatable: {nvidia.com/gpu: 8}}
defaults: {queue: a, startup: 1s, runtime: 2h}
workloads:
  - {name: one, requests: {nvidia.com/gpu: 5}}
  - {name: two, requests: {nvidia.com/gpu: 5}}
  - {name: three, requests: {nvidia.com/gpu: 5}}
  - {name: large, submit: 1m, requests: {nvidia.com/gpu: 8}}
events:
  - {at: 2m, for: 1h, taintNode: gpu-0, taint: {key: repair, effect: NoSchedule}}
