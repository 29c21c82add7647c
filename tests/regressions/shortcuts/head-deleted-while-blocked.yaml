description: >-
  `blockAdmission` holds a cycle at `first`. `preemptor`, a later head of that cycle, is deleted meanwhile.
version: 1
until: 1h
kueue: {waitForPodsReady: {timeout: 30m, blockAdmission: true}}
manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: gpu}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: a}, spec: {clusterQueue: a}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: b}, spec: {clusterQueue: b}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: a}
    spec:
      namespaceSelector: {}
      cohortName: all
      resourceGroups: [{coveredResources: [nvidia.com/gpu], flavors: [{name: gpu, resources: [{name: nvidia.com/gpu, nominalQuota: 2}]}]}]
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: b}
    spec:
      namespaceSelector: {}
      cohortName: all
      preemption: {withinClusterQueue: LowerPriority}
      resourceGroups: [{coveredResources: [nvidia.com/gpu], flavors: [{name: gpu, resources: [{name: nvidia.com/gpu, nominalQuota: 4}]}]}]
defaults: {startup: 1s, runtime: 2h}
workloads:
  - {name: target, queue: b, requests: {nvidia.com/gpu: 4}}
  - {name: slow, queue: a, submit: 1m, startup: 10m, requests: {nvidia.com/gpu: 1}}
  - {name: first, queue: a, submit: 2m, priority: 9, requests: {nvidia.com/gpu: 1}}
  - {name: preemptor, queue: b, submit: 2m, priority: 5, requests: {nvidia.com/gpu: 4}}
events:
  - {at: 5m, delete: preemptor}
