description: The scheduler sleeps while a preemption loop is paused.
version: 1
seed: 7660
until: 4m
kueue: {waitForPodsReady: {timeout: 5s, requeuingStrategy: {backoffLimitCount: 3, backoffBaseSeconds: 1}}, admissionFairSharing: {usageHalfLifeTime: 20s, usageSamplingInterval: 5s}}
manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: spot}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: reserved}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: tainted}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: capacity}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: cq0}, spec: {namespaceSelector: {}, resourceGroups: [{coveredResources: [cpu], flavors: [{name: spot, resources: [{name: cpu, nominalQuota: "0"}]}, {name: reserved, resources: [{name: cpu, nominalQuota: "0", lendingLimit: "0"}]}, {name: tainted, resources: [{name: cpu, nominalQuota: "5"}]}]}], cohortName: right, preemption: {withinClusterQueue: LowerOrNewerEqualPriority}, admissionChecksStrategy: {admissionChecks: [{name: capacity}]}, admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: lq0}, spec: {clusterQueue: cq0}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: lq1}, spec: {clusterQueue: cq0}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: cq1}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: lq2}, spec: {clusterQueue: cq1}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: lq3}, spec: {clusterQueue: cq1}}
  - {kind: ProvisioningRequestConfig, metadata: {name: c}}
placement: pack
workloads:
  - {requests: {cpu: 2000m}, name: w3, queue: lq0}
  - {name: w5, queue: lq0}
  - {pods: 2, requests: {cpu: 1900m}, name: w22, queue: lq1, priority: 2, startup: 1s}
  - {name: w38, queue: lq1}
nodes:
  - {name: spot, lifetime: 20s}
