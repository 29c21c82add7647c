description: While the scheduler sleeps, a change to an admitted workload outdates a head's scan of the flavors.
version: 1
seed: 3242
until: 4m
kueue: {waitForPodsReady: {timeout: 5s, requeuingStrategy: {backoffBaseSeconds: 3}}}
manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: spot}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: reserved}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: capacity}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: lq1}, spec: {clusterQueue: cq0}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: cq1}, spec: {namespaceSelector: {}, resourceGroups: [{coveredResources: [cpu], flavors: [{name: spot, resources: [{name: cpu, nominalQuota: "2"}]}, {name: reserved, resources: [{name: cpu, nominalQuota: "3"}]}]}], preemption: {withinClusterQueue: LowerPriority}}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: lq2}, spec: {clusterQueue: cq1}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: lq3}, spec: {clusterQueue: cq1}}
workloads:
  - {name: w12, submit: 22600ms, queue: lq3, priority: 2}
  - {podSets: [{name: leader, requests: {cpu: 1}}, {pods: 1, requests: {cpu: 900m}, name: workers}], name: w38, submit: 18400ms, queue: lq3}
  - {name: w39, queue: lq2}
  - {requests: {cpu: 2400m}, name: w55, submit: 16700ms, queue: lq3}
  - {requests: {cpu: 800m}, name: w56, submit: 21200ms, queue: lq3, priority: 2}
