description: While the scheduler sleeps on a head that cannot fit, usage decays until another LocalQueue's workload goes first.
until: 10m
kueue: {admissionFairSharing: {usageHalfLifeTime: 10s, usageSamplingInterval: 2s}}
manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: default}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: a}, spec: {clusterQueue: shared}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: b}, spec: {clusterQueue: shared}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: shared}
    spec:
      namespaceSelector: {}
      queueingStrategy: StrictFIFO
      admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}
      resourceGroups: [{coveredResources: [cpu], flavors: [{name: default, resources: [{name: cpu, nominalQuota: 8}]}]}]
workloads:
  - {name: earlier, queue: b, requests: {cpu: 8}, runtime: 30s}
  - {name: holder, queue: a, submit: 35s, requests: {cpu: 2}, runtime: 5m}
  - {name: large, queue: a, submit: 37s, requests: {cpu: 8}, runtime: 10s}
  - {name: small, queue: b, submit: 38s, requests: {cpu: 1}, runtime: 10s}
