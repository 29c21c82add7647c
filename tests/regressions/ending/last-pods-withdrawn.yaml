description: The last pods that wait for a node are withdrawn, and the run must still end.
version: 1
seed: 4629
until: 4m
kueue: {waitForPodsReady: {timeout: 10s, blockAdmission: true, requeuingStrategy: {backoffLimitCount: 2, backoffBaseSeconds: 1}}}
manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: spot}, spec: {nodeLabels: {tier: spot}}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: reserved}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: capacity}, spec: {controllerName: kueue.x-k8s.io/provisioning-request}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: cq0}, spec: {namespaceSelector: {}, resourceGroups: [{coveredResources: [cpu, memory], flavors: [{name: spot, resources: [{name: cpu, nominalQuota: "4"}, {name: memory, nominalQuota: 9Gi}]}, {name: reserved, resources: [{name: cpu, nominalQuota: "1"}, {name: memory, nominalQuota: 1Gi}]}]}], admissionChecksStrategy: {admissionChecks: [{name: capacity, onFlavors: [spot]}]}}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: lq1}, spec: {clusterQueue: cq0}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: lq3}, spec: {clusterQueue: cq1}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: lq5}, spec: {clusterQueue: cq2}}
checks: {capacity: [{state: Failed}, {state: Provisioned}]}
workloads:
  - {name: w0, queue: lq1, runtime: 5100ms}
  - {requests: {memory: 2Gi}, name: w1, submit: 15500ms, queue: lq1}
nodes:
  - {name: spot, lifetime: {exponential: 40s}, autoscale: {min: 1, max: 6, boot: {uniform: [1s, 12s]}, failureRate: 0.2}}
