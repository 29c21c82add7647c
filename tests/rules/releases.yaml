description: From 0.19.3 a workload that the limit deactivated is queued again when it is reactivated.
release: 0.19.3
kueue: {waitForPodsReady: {timeout: 10s, requeuingStrategy: {backoffLimitCount: 0}}}
workloads: [{name: a, requests: {cpu: 1}, startup: [never, 0s]}]
events: [{at: 1m, reactivate: a}]
expect: [{event: a.Deactivated, within: 10s}, {event: a.PodsReady, within: 61s}]
---
description: From 0.19.3 a check that rejects a workload during its eviction deactivates it.
release: 0.19.3
until: 1m
manifests: [{kind: AdmissionCheck, metadata: {name: a}}, {kind: AdmissionCheck, metadata: {name: b}}]
queues: {main: {cpu: 4, admissionChecksStrategy: {admissionChecks: [{name: a}, {name: b}]}}}
checks: {a: [{after: 1s, state: Retry}, {state: Ready}], b: [{after: 3s, state: Rejected}, {state: Ready}]}
delays: [{workload: w, reaction: releaseQuota, takes: 5s}]
workloads: [{name: w, requests: {cpu: 1}}]
expect: [{order: [w.Evicted, w.Deactivated, w.QuotaReleased]}, {never: w.Admitted, for: 1m}]
---
description: In 0.19.2 that rejection is lost.
manifests: [{kind: AdmissionCheck, metadata: {name: a}}, {kind: AdmissionCheck, metadata: {name: b}}]
queues: {main: {cpu: 4, admissionChecksStrategy: {admissionChecks: [{name: a}, {name: b}]}}}
checks: {a: [{after: 1s, state: Retry}, {state: Ready}], b: [{after: 3s, state: Rejected}, {state: Ready}]}
delays: [{workload: w, reaction: releaseQuota, takes: 5s}]
workloads: [{name: w, requests: {cpu: 1}}]
expect: [{event: w.Admitted, within: 10s}]
---
description: unscheduledTimeout evicts a gang that lacks a node, and not one that has its nodes and is slow to start.
release: 0.20.0
until: 2m
kueue: {featureGates: {WaitForPodsReadyUnscheduledTimeout: true}, waitForPodsReady: {timeout: 1m, unscheduledTimeout: 10s}}
nodes: [{name: pool, count: 2, allocatable: {cpu: 1}}]
workloads:
  - {name: slow, requests: {cpu: 1}, startup: 50s}
  - {name: gang, submit: 1s, pods: 2, requests: {cpu: 1}}
expect:
  - {never: gang.Evicted, for: 10.9s}
  - {event: gang.Evicted, within: 11s}
  - {never: slow.Evicted, for: 2m}
---
description: Once all pods have had nodes, a lost node does not bring unscheduledTimeout back in that admission.
release: 0.20.0
until: 2m
kueue: {featureGates: {WaitForPodsReadyUnscheduledTimeout: true}, waitForPodsReady: {timeout: 1m, unscheduledTimeout: 10s}}
nodes: [{name: pool, count: 1, allocatable: {cpu: 1}}]
workloads: [{name: a, requests: {cpu: 1}, startup: 50s}]
events: [{at: 2s, loseNode: pool-0}]
expect: [{never: a.Evicted, for: 59.9s}, {event: a.Evicted, within: 60s}]
---
description: A job's own timeouts replace the cluster's, longer or shorter. Without its own, the cluster's recovery timeout holds.
release: 0.20.0
until: 5m
kueue: {featureGates: {WorkloadLevelWaitForPodsReady: true}, waitForPodsReady: {timeout: 30s}}
workloads:
  - {name: short, requests: {cpu: 1}, startup: [never, 0s], podsReadyTimeout: 10s}
  - {name: long, requests: {cpu: 1}, startup: 1m, podsReadyTimeout: 2m}
  - {name: own, requests: {cpu: 1}, podsReadyTimeout: 2m, recoveryTimeout: 5s}
  - {name: usual, requests: {cpu: 1}, podsReadyTimeout: 2m}
events: [{at: 20s, disrupt: own, for: 1m}, {at: 20s, disrupt: usual, for: 1m}]
expect:
  - {event: short.Evicted, within: 10s}
  - {never: long.Evicted, for: 5m}
  - {event: own.Evicted, within: 25s}
  - {never: usual.Evicted, for: 49.9s}
  - {event: usual.Evicted, within: 50s}
