description: A retry's backoff counts from the Workload's creation, so one that has queued for long has none.
manifests:
  - {kind: ProvisioningRequestConfig, metadata: {name: c}, spec: {provisioningClassName: x}}
  - {kind: AdmissionCheck, metadata: {name: p}, spec: {controllerName: kueue.x-k8s.io/provisioning-request, parameters: {name: c}}}
queues: {main: {cpu: 4, admissionChecksStrategy: {admissionChecks: [{name: p}]}}}
workloads:
  - {name: first, requests: {cpu: 4}, runtime: 100s, checks: {p: {state: Provisioned}}}
  - {name: a, submit: 1s, requests: {cpu: 4}, runtime: 1s}
checks: {p: [{after: 5s, state: Failed}, {after: 5s, state: Failed}, {state: Provisioned}]}
expect: [{event: a.Evicted, within: 105s}, {never: a.Evicted#2, for: 224s}, {event: a.Admitted, within: 225s}]
---
description: A check that is on some flavors only forgets its retries while the workload queues, so it never reaches the limit.
manifests:
  - {kind: ProvisioningRequestConfig, metadata: {name: c}, spec: {retryStrategy: {backoffLimitCount: 1, backoffBaseSeconds: 10}}}
  - {kind: AdmissionCheck, metadata: {name: p}, spec: {controllerName: kueue.x-k8s.io/provisioning-request, parameters: {name: c}}}
flavors: {flex: {}, tainted: {nodeTaints: [{key: k, effect: NoSchedule}]}}
queues: {main: {cpu: 4, admissionChecksStrategy: {admissionChecks: [{name: p, onFlavors: [flex]}]}}}
until: 200s
workloads: [{name: a, requests: {cpu: 4}}, {name: b, submit: 1s, requests: {cpu: 4}}]
checks: {p: {after: 2s, state: Failed}}
expect: [{event: a.Evicted#5}, {never: "*.Deactivated", for: 199s}]
---
description: A check that is on every flavor keeps its retries while the workload queues.
manifests:
  - {kind: ProvisioningRequestConfig, metadata: {name: c}, spec: {retryStrategy: {backoffLimitCount: 1, backoffBaseSeconds: 10}}}
  - {kind: AdmissionCheck, metadata: {name: p}, spec: {controllerName: kueue.x-k8s.io/provisioning-request, parameters: {name: c}}}
queues: {main: {cpu: 4, admissionChecksStrategy: {admissionChecks: [{name: p, onFlavors: [f]}]}}}
workloads: [{name: a, requests: {cpu: 4}}, {name: b, submit: 1s, requests: {cpu: 4}}]
checks: {p: {after: 2s, state: Failed}}
expect: [{event: a.QuotaReserved, count: 2}, {event: a.Deactivated, reason: AdmissionCheck}]
---
description: An eviction after the check was Ready starts the count of retries again.
kueue: {waitForPodsReady: {timeout: 10s}}
manifests:
  - {kind: ProvisioningRequestConfig, metadata: {name: c}, spec: {retryStrategy: {backoffLimitCount: 1, backoffBaseSeconds: 1}}}
  - {kind: AdmissionCheck, metadata: {name: p}, spec: {controllerName: kueue.x-k8s.io/provisioning-request, parameters: {name: c}}}
queues: {main: {cpu: 4, admissionChecksStrategy: {admissionChecks: [{name: p}]}}}
workloads: [{name: a, requests: {cpu: 4}, runtime: 1s, startup: [never, 0s]}]
checks: {p: [{state: Failed}, {state: Provisioned}, {state: Failed}, {state: Provisioned}]}
expect: [{event: a.QuotaReserved, count: 4}, {event: a.Finished}]
---
description: A state of the check itself is set as it stands, with no request and no limit on retries.
manifests:
  - {kind: ProvisioningRequestConfig, metadata: {name: c}, spec: {managedResources: [example.com/gpu], retryStrategy: {backoffLimitCount: 0}}}
  - {kind: AdmissionCheck, metadata: {name: p}, spec: {controllerName: kueue.x-k8s.io/provisioning-request, parameters: {name: c}}}
queues: {main: {cpu: 4, admissionChecksStrategy: {admissionChecks: [{name: p}]}}}
workloads: [{name: a, requests: {cpu: 4}, runtime: 1s}]
checks: {p: [{after: 2s, state: Retry, requeueAfter: 5s}, {after: 3s, state: Ready}]}
expect: [{never: a.Admitted, for: 9.9s}, {event: a.Admitted, within: 10s}]
---
description: A request that is answered while Kueue is down is acted on when it is back.
manifests:
  - {kind: ProvisioningRequestConfig, metadata: {name: c}, spec: {}}
  - {kind: AdmissionCheck, metadata: {name: p}, spec: {controllerName: kueue.x-k8s.io/provisioning-request, parameters: {name: c}}}
queues: {main: {cpu: 4, admissionChecksStrategy: {admissionChecks: [{name: p}]}}}
workloads: [{name: a, requests: {cpu: 4}, runtime: 1s}]
checks: {p: {after: 5s, state: Provisioned}}
events: [{at: 2s, kueue: down, for: 8s}]
expect: [{never: a.Admitted, for: 9.9s}, {event: a.Admitted, within: 10s}]
---
description: Under a topology the autoscaler finds a required rack for each request, and a second pass assigns it.
manifests:
  - {kind: Topology, metadata: {name: dc}, spec: {levels: [{nodeLabel: rack}, {nodeLabel: kubernetes.io/hostname}]}}
  - {kind: ProvisioningRequestConfig, metadata: {name: c}, spec: {}}
  - {kind: AdmissionCheck, metadata: {name: p}, spec: {controllerName: kueue.x-k8s.io/provisioning-request, parameters: {name: c}}}
flavors: {f: {nodeLabels: {kind: cpu}, topologyName: dc}}
queues: {main: {cpu: 64, admissionChecksStrategy: {admissionChecks: [{name: p}]}}}
nodes: [{name: n, labels: {kind: cpu}, domains: {rack: 4}, allocatable: {cpu: 4}, autoscale: {max: 8, boot: 1m}}]
defaults: {pods: 3, requests: {cpu: 4}, runtime: 1h, topologyRequest: {required: rack}}
workloads: [{name: a}, {name: b, submit: 1s}, {name: c, submit: 2s}]
expect:
  - {event: a.PodsReady, within: 62s}
  - {event: b.PodsReady, within: 63s}
  - {order: [a.Finished, c.TopologyAssigned, c.Admitted, c.Finished]}
  - {metric: evictions, atMost: 0}
---
description: A second pass that finds the nodes taken preempts for them.
manifests:
  - {kind: Topology, metadata: {name: dc}, spec: {levels: [{nodeLabel: kubernetes.io/hostname}]}}
  - {kind: ProvisioningRequestConfig, metadata: {name: c}, spec: {}}
  - {kind: AdmissionCheck, metadata: {name: p}, spec: {controllerName: kueue.x-k8s.io/provisioning-request, parameters: {name: c}}}
flavors: {f: {nodeLabels: {kind: cpu}, topologyName: dc}}
queues: {main: {cpu: 64, preemption: {withinClusterQueue: LowerPriority}, admissionChecksStrategy: {admissionChecks: [{name: p}]}}}
nodes: [{name: n, labels: {kind: cpu}, allocatable: {cpu: 4}}]
checks: {p: {after: 5s, state: Provisioned}}
defaults: {requests: {cpu: 4}, runtime: 1m}
workloads: [{name: low}, {name: high, submit: 10s, priority: 1}]
expect: [{never: low.Evicted, for: 15.9s}, {event: low.Evicted, by: high, within: 16s}, {event: high.Admitted, within: 18s}]
