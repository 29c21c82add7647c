description: A paused preemption loop is disturbed by a workload that does not reach the head of its queue.
version: 1
seed: 424
until: 4m
kueue: {waitForPodsReady: {timeout: 10s, requeuingStrategy: {backoffBaseSeconds: 3}}, fairSharing: {}}
latency: none
manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: spot}, spec: {nodeLabels: {tier: spot}}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: reserved}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: capacity}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: Cohort, metadata: {name: left}, spec: {parentName: top, resourceGroups: [{coveredResources: [cpu], flavors: [{name: spot, resources: [{name: cpu, nominalQuota: "1"}]}, {name: reserved, resources: [{name: cpu, nominalQuota: "7"}]}]}]}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: Cohort, metadata: {name: right}, spec: {parentName: top}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: cq0}, spec: {namespaceSelector: {}, queueingStrategy: StrictFIFO, resourceGroups: [{coveredResources: [cpu], flavors: [{name: spot, resources: [{name: cpu, nominalQuota: "5", borrowingLimit: "5", lendingLimit: "4"}]}, {name: reserved, resources: [{name: cpu, nominalQuota: "1", lendingLimit: "1"}]}]}], cohortName: top, preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: LowerPriority}}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: lq0}, spec: {clusterQueue: cq0}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: lq1}, spec: {clusterQueue: cq0}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: cq1}, spec: {namespaceSelector: {}, resourceGroups: [{coveredResources: [cpu], flavors: [{name: spot, resources: [{name: cpu, nominalQuota: "0"}]}, {name: reserved, resources: [{name: cpu, nominalQuota: "9"}]}]}]}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: lq2}, spec: {clusterQueue: cq1}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: lq3}, spec: {clusterQueue: cq1}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: cq2}, spec: {namespaceSelector: {}, resourceGroups: [{coveredResources: [cpu], flavors: [{name: spot, resources: [{name: cpu, nominalQuota: "2", borrowingLimit: "6", lendingLimit: "1"}]}, {name: reserved, resources: [{name: cpu, nominalQuota: "1", lendingLimit: "0"}]}]}], cohortName: right, preemption: {withinClusterQueue: LowerOrNewerEqualPriority, reclaimWithinCohort: Any}}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: lq4}, spec: {clusterQueue: cq2}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: lq5}, spec: {clusterQueue: cq2}}
workloads:
  - {pods: 3, requests: {cpu: 1000m}, name: w3, submit: 11900ms, queue: lq4}
  - {name: w7, submit: 3800ms, queue: lq2, startup: [never]}
  - {requests: {cpu: 2200m}, name: w9, submit: 3600ms, queue: lq1}
  - {pods: 2, requests: {cpu: 1100m}, nodeSelector: {tier: reserved}, name: w13, submit: 2600ms, queue: lq5}
  - {requests: {cpu: 1700m}, name: w14, submit: 13200ms, queue: lq4}
  - {pods: 3, requests: {cpu: 2200m}, name: w18, submit: 2800ms, queue: lq5}
  - {requests: {cpu: 600m}, name: w27, submit: 4800ms, queue: lq0}
  - {pods: 2, requests: {cpu: 900m}, name: w28, submit: 6100ms, queue: lq0, priority: 3}
  - {requests: {cpu: 700m}, name: w40, submit: 3400ms, queue: lq1, startFailureRate: 0.3}
  - {pods: 2, requests: {cpu: 1500m}, name: w42, submit: 4800ms, queue: lq1}
  - {pods: 3, requests: {cpu: 2000m}, name: w46, submit: 8900ms, queue: lq0, priority: 3}
