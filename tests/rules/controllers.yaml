description: Timers count from the stored second, wherever time zero falls in it.
phase: 0.4s
kueue: {waitForPodsReady: {timeout: 8s}}
workloads: [{name: a, requests: {cpu: 1}, startup: [never, 0s]}]
expect: [{never: a.Evicted, for: 7599ms}, {event: a.Evicted, within: 7.6s}]
---
description: While Kueue is down nothing is created or evicted; on restart timers come from the stored timestamps.
kueue: {waitForPodsReady: {timeout: 10s}}
workloads:
  - {name: due, requests: {cpu: 1}, startup: [never, 0s]}
  - {name: not-due, submit: 4s, requests: {cpu: 1}, startup: [never, 0s]}
  - {name: late, submit: 7s, requests: {cpu: 1}}
events: [{at: 5s, kueue: down, for: 7s}]
expect:
  - {never: due.Evicted, for: 11.9s}
  - {event: due.Evicted, within: 12s}
  - {never: not-due.Evicted, for: 13.9s}
  - {event: not-due.Evicted, within: 14s}
  - {never: late.Created, for: 11.9s}
  - {event: late.Admitted, within: 12s}
---
description: A restart forgets the head that blockAdmission held, so a newer and more urgent one goes first.
kueue: {waitForPodsReady: {timeout: 1m, blockAdmission: true}}
workloads:
  - {name: slow, requests: {cpu: 1}, startup: 20s}
  - {name: held, submit: 1s, requests: {cpu: 1}}
  - {name: urgent, submit: 2s, priority: 9, requests: {cpu: 1}}
events: [{at: 5s, kueue: down, for: 1s}]
expect: [{order: [slow.PodsReady, urgent.Admitted, held.Admitted]}]
---
description: A slow control plane stretches the reactions that start in its window.
latency: {}
workloads: [{name: a, submit: 1s, requests: {cpu: 1}}, {name: b, submit: 20s, requests: {cpu: 1}}]
events: [{at: 0s, slowControlPlane: 10, for: 10s}]
expect: [{never: a.Admitted, for: 1999ms}, {event: a.Admitted, within: 2s}, {event: b.Admitted, within: 20.1s}]
---
description: A lost reaction stays lost until the workload next changes.
kueue: {waitForPodsReady: {timeout: 10s}}
workloads: [{name: a, requests: {cpu: 1}, runtime: 1s}]
delays: [{workload: a, reaction: startJob, occurrence: 1, takes: never}]
expect: [{order: [a.Evicted, a.JobStarted, a.Finished]}]
---
description: In 0.6.0 the count is reset only if the scheduler marks the reactivated workload as pending.
release: "0.6.0"
kueue: {waitForPodsReady: {timeout: 3s, blockAdmission: false, requeuingStrategy: {timestamp: Eviction, backoffLimitCount: 1}}}
workloads:
  - {name: a, requests: {cpu: 4}, startup: never}
  - {name: filler, submit: 20s, requests: {cpu: 4}, runtime: 10s}
events: [{at: 25s, reactivate: a}]
expect: [{order: [a.Reactivated, a.CountReset, a.Admitted#3]}, {event: a.Evicted#3, reason: PodsReadyTimeout, requeueCount: 1}]
---
description: In 0.6.2 an admission from a copy popped before the reset writes the old count back.
release: "0.6.2"
kueue: {waitForPodsReady: {timeout: 9s, blockAdmission: true, requeuingStrategy: {timestamp: Eviction, backoffLimitCount: 1}}}
workloads:
  - {name: a, requests: {cpu: 1}, startup: never}
  - {name: slow, submit: 30s, requests: {cpu: 1}, startup: 5s}
events: [{at: 31s, reactivate: a}]
delays: [{workload: a, reaction: resetRequeueCount, takes: 1s}]
expect: [{order: [a.CountReset, a.Admitted#3]}, {event: a.Evicted#3, reason: DeactivatedDueToRequeuingLimitExceeded}]
---
description: A check that is added to the queue reaches the workloads that already hold quota.
manifests: [{apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: budget}, spec: {controllerName: example.com/c}}]
checks: {budget: [{after: 2s, state: Rejected}]}
workloads: [{name: a, requests: {cpu: 1}}]
events:
  - at: 5s
    apply:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: ClusterQueue
      metadata: {name: main}
      spec:
        namespaceSelector: {}
        admissionChecksStrategy: {admissionChecks: [{name: budget}]}
        resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: 4}]}]}]
expect: [{never: a.AdmissionRevoked}, {event: a.Deactivated, reason: AdmissionCheck, within: 7s}]
