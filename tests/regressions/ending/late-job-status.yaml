description: A Job on rented nodes reports late, and the run must still end.
version: 1
seed: 121760
until: 4m
kueue: {waitForPodsReady: {timeout: 11s, blockAdmission: false, requeuingStrategy: {timestamp: Eviction, backoffLimitCount: 2, backoffBaseSeconds: 4}}, featureGates: {PrioritizePreemptorWorkloads: true}}
quirks: {retryDelayHoldsQuota: false}
manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: spot}, spec: {nodeLabels: {tier: spot}}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: reserved}, spec: {nodeLabels: {tier: reserved}}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: tainted}, spec: {nodeTaints: [{key: special, effect: NoSchedule}]}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: capacity}, spec: {controllerName: example.com/capacity}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: Cohort, metadata: {name: top}, spec: {}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: Cohort, metadata: {name: left}, spec: {parentName: top}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: Cohort, metadata: {name: right}, spec: {parentName: top, resourceGroups: [{coveredResources: [cpu], flavors: [{name: spot, resources: [{name: cpu, nominalQuota: "8"}]}, {name: reserved, resources: [{name: cpu, nominalQuota: "7"}]}, {name: tainted, resources: [{name: cpu, nominalQuota: "1", borrowingLimit: "6"}]}]}]}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: cq0}, spec: {namespaceSelector: {}, resourceGroups: [{coveredResources: [cpu], flavors: [{name: spot, resources: [{name: cpu, nominalQuota: "6", borrowingLimit: "3"}]}, {name: reserved, resources: [{name: cpu, nominalQuota: "5", borrowingLimit: "4"}]}, {name: tainted, resources: [{name: cpu, nominalQuota: "3"}]}]}], cohortName: left, preemption: {withinClusterQueue: LowerOrNewerEqualPriority}, fairSharing: {weight: 2}}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: lq0}, spec: {clusterQueue: cq0, stopPolicy: None}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: lq1}, spec: {clusterQueue: cq0, stopPolicy: None}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: cq1}, spec: {namespaceSelector: {}, resourceGroups: [{coveredResources: [cpu], flavors: [{name: spot, resources: [{name: cpu, nominalQuota: "3"}]}, {name: reserved, resources: [{name: cpu, nominalQuota: "0"}]}, {name: tainted, resources: [{name: cpu, nominalQuota: "5"}]}]}], preemption: {withinClusterQueue: LowerOrNewerEqualPriority}, flavorFungibility: {whenCanPreempt: MayStopSearch}, fairSharing: {weight: 2}}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: lq2}, spec: {clusterQueue: cq1, stopPolicy: None}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: lq3}, spec: {clusterQueue: cq1, stopPolicy: None}}
placement: pack
checks: {capacity: [{after: 2100ms, state: Ready}, {after: 1s, state: Retry}, {after: 1s, state: Ready}]}
workloads:
  - {pods: 3, requests: {cpu: 2000m}, name: w0, submit: 3900ms, queue: lq2, priority: 2, runtime: 16900ms, checkpoint: 4s}
  - {pods: 2, minPods: 1, requests: {cpu: 2000m}, name: w1, submit: 27600ms, queue: lq3, runtime: 14200ms}
  - {pods: 3, requests: {cpu: 2000m}, name: w2, submit: 12200ms, queue: lq1, runtime: 18200ms, startFailureRate: 0.3, maxExecutionTime: 12s}
  - {pods: 2, requests: {cpu: 2000m}, name: w3, submit: 10900ms, queue: lq0, runtime: 15100ms, startup: [never, never, 2s]}
  - {pods: 3, requests: {cpu: 1000m}, tolerations: [{key: special, operator: Exists}], name: w4, submit: 14900ms, queue: lq3, priority: 1, runtime: 10700ms, startup: {exponential: 3s}, checkpoint: 4s, checks: {capacity: [{after: 1s, state: Retry, requeueAfter: 6s}, {after: 1s, state: Ready}]}}
  - {pods: 1, requests: {cpu: 1000m}, name: w5, submit: 13800ms, queue: lq2, priority: 3, runtime: 6900ms, startup: {exponential: 3s}}
  - {pods: 3, requests: {cpu: 2000m}, nodeSelector: {tier: spot}, name: w6, submit: 4300ms, queue: lq1, runtime: 20100ms, checkpoint: 4s}
  - {pods: 2, requests: {cpu: 2000m}, tolerations: [{key: special, operator: Exists}], name: w7, submit: 21600ms, queue: lq0, runtime: 7000ms, startup: [never, never, 2s], checks: {capacity: [{after: 1s, state: Retry, requeueAfter: 6s}, {after: 1s, state: Ready}]}}
  - {pods: 3, requests: {cpu: 2000m}, tolerations: [{key: special, operator: Exists}], name: w8, submit: 17300ms, queue: lq1, priority: 3, runtime: 18100ms, startup: 1s, startFailureRate: 0.3, checkpoint: 4s}
  - {pods: 3, requests: {cpu: 2000m}, name: w9, submit: 13600ms, queue: lq2, runtime: 24400ms, startup: never, termination: 3s}
  - {pods: 3, requests: {cpu: 1000m}, name: w10, submit: 8000ms, queue: lq0, priority: 3, runtime: 11300ms, startup: [never, 1s], checkpoint: 4s}
  - {podSets: [{name: leader, requests: {cpu: 1}}, {pods: 1, requests: {cpu: 2000m}, name: workers}], name: w11, submit: 21900ms, queue: lq3, priority: 2, runtime: 10900ms, startup: never, checkpoint: 4s, maxExecutionTime: 12s}
  - {pods: 3, requests: {cpu: 2000m}, name: w12, submit: 17600ms, queue: lq0, runtime: 10400ms, startup: {exponential: 3s}, startFailureRate: 0.3}
  - {pods: 3, requests: {cpu: 1000m}, tolerations: [{key: special, operator: Exists}], name: w13, submit: 26900ms, queue: lq0, runtime: 14500ms, startup: [never, 1s], startFailureRate: 0.3, checkpoint: 4s}
  - {pods: 3, requests: {cpu: 1000m}, name: w14, submit: 25600ms, queue: lq1, priority: 2, runtime: 4800ms, startup: 1s}
  - {pods: 3, requests: {cpu: 1000m}, nodeSelector: {tier: spot}, name: w15, submit: 27100ms, queue: lq2, priority: 3, runtime: 10700ms, startup: {exponential: 3s}}
  - {pods: 3, requests: {cpu: 1000m}, tolerations: [{key: special, operator: Exists}], name: w16, submit: 2700ms, queue: lq1, runtime: 18600ms, startup: "2.5s"}
  - {pods: 2, requests: {cpu: 2000m}, nodeSelector: {tier: reserved}, tolerations: [{key: special, operator: Exists}], name: w17, submit: 25600ms, queue: lq2, runtime: 22700ms, startup: 1s}
  - {pods: 3, requests: {cpu: 2000m}, name: w18, submit: 23600ms, queue: lq2, runtime: 14300ms, startup: "2.5s"}
  - {pods: 3, requests: {cpu: 1000m}, tolerations: [{key: special, operator: Exists}], name: w19, submit: 20200ms, queue: lq1, runtime: 14400ms, startup: never, startFailureRate: 0.3, checkpoint: 4s, termination: 3s, resubmit: 0s, maxExecutionTime: 12s}
  - {pods: 1, requests: {cpu: 1000m}, tolerations: [{key: special, operator: Exists}], name: w20, submit: 17000ms, queue: lq2, runtime: 13600ms, checkpoint: 4s}
  - {pods: 1, requests: {cpu: 1000m}, tolerations: [{key: special, operator: Exists}], name: w21, submit: 20400ms, queue: lq2, runtime: 14200ms, startup: 1s}
  - {podSets: [{name: leader, requests: {cpu: 1}}, {pods: 1, requests: {cpu: 1000m}, name: workers}], name: w22, submit: 3400ms, queue: lq1, runtime: 21400ms, startup: "2.5s", checkpoint: 4s, resubmit: 10s, checks: {capacity: [{after: 1s, state: Retry, requeueAfter: 6s}, {after: 1s, state: Ready}]}}
events:
  - {slowControlPlane: 8, for: 16700ms, at: 47600ms}
  - {kueue: down, for: 19000ms, at: 55600ms}
  - {slowControlPlane: 8, for: 15300ms, at: 42300ms}
  - {kueue: down, for: 16500ms, at: 2100ms}
  - {slowControlPlane: 8, for: 16800ms, at: 54300ms}
nodes:
  - {name: spot, count: 3, labels: {tier: spot}, allocatable: {cpu: 4, memory: 8Gi}, price: 468.0, lifetime: 20s, autoscale: {min: 1, max: 5, boot: {uniform: [1s, 12s]}, idle: 5s, failureRate: 0, requestTimeout: 10s}}
  - {name: reserved, count: 1, labels: {tier: reserved}, allocatable: {cpu: 4, memory: 8Gi}, price: 180.0}
