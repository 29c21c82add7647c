description: A workload that the namespaceSelector does not match is passed over, even under StrictFIFO.
queues:
  main: {cpu: 4, queueingStrategy: StrictFIFO, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}}}
manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: guest, namespace: other}, spec: {clusterQueue: main}}
workloads:
  - {name: a, queue: guest, requests: {cpu: 1}}
  - {name: b, queue: main, submit: 1s, requests: {cpu: 1}}
expect: [{never: a.QuotaReserved}, {event: b.Admitted, within: 1s}]
---
description: Pod sets take flavors one after another, each counting what the earlier ones took.
flavors: {first: {}, second: {}}
workloads:
  - {name: a, podSets: [{name: leader, requests: {cpu: 3}}, {name: workers, pods: 2, requests: {cpu: 1}}]}
expect: [{event: a.QuotaReserved, flavor: first, pods: 3}, {event: a.QuotaReserved, flavor: second}]
---
description: Partial admission shrinks each pod set in proportion to what it can spare.
queues: {main: {cpu: 8}}
workloads:
  - name: a
    podSets: [{name: fixed, pods: 2, requests: {cpu: 1}}, {name: elastic, pods: 10, minPods: 2, requests: {cpu: 1}}]
expect: [{event: a.QuotaReserved, pods: 8}]
---
description: A flavor's taint keeps out a pod, unless the pod or the flavor tolerates it.
flavors:
  tainted: {nodeTaints: [{key: spot, effect: NoSchedule}]}
  lenient: {nodeTaints: [{key: spot, effect: NoSchedule}], tolerations: [{key: spot, operator: Exists}]}
workloads:
  - {name: a, requests: {cpu: 1}}
  - {name: b, requests: {cpu: 1}, tolerations: [{key: spot, operator: Exists}]}
expect: [{event: a.QuotaReserved, flavor: lenient}, {event: b.QuotaReserved, flavor: tainted}]
---
description: Quota on pods counts each pod, whatever it requests.
queues:
  main:
    resourceGroups:
      - {coveredResources: [cpu, pods], flavors: [{name: f, resources: [{name: cpu, nominalQuota: 100}, {name: pods, nominalQuota: 3}]}]}
workloads:
  - {name: a, pods: 2, requests: {cpu: 1}, runtime: 10s}
  - {name: b, submit: 1s, pods: 2, requests: {cpu: 2}}
expect: [{order: [a.Finished, b.Admitted]}]
---
description: An excluded resource needs no quota, and a transformed one is charged as its output.
kueue:
  resources:
    excludeResourcePrefixes: [example.com/free]
    transformations: [{input: example.com/big, strategy: Replace, outputs: {cpu: 3}}]
workloads:
  - {name: a, requests: {example.com/big: 1, example.com/free-lunch: 1}, runtime: 10s}
  - {name: b, submit: 1s, requests: {cpu: 2}}
expect: [{event: a.Admitted, within: 0s}, {order: [a.Finished, b.Admitted]}]
---
description: A stopped ClusterQueue is not in the scheduler's snapshot, so nothing is reclaimed from it.
queues:
  owner: {cpu: 2, cohortName: all, preemption: {reclaimWithinCohort: Any}}
  guest: {cpu: 0, cohortName: all}
workloads:
  - {name: borrower, queue: guest, requests: {cpu: 2}, runtime: 20s}
  - {name: lender, queue: owner, submit: 10s, requests: {cpu: 2}}
events:
  - at: 5s
    apply:
      apiVersion: kueue.x-k8s.io/v1beta2
      kind: ClusterQueue
      metadata: {name: guest}
      spec:
        namespaceSelector: {}
        cohortName: all
        stopPolicy: Hold
        resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: 0}]}]}]
expect: [{never: borrower.Evicted}, {order: [borrower.Finished, lender.Admitted]}]
---
description: A ClusterQueue is inactive until its flavor exists.
queues:
  main: {resourceGroups: [{coveredResources: [cpu], flavors: [{name: late, resources: [{name: cpu, nominalQuota: 1}]}]}]}
workloads: [{name: a, requests: {cpu: 1}}]
events: [{at: 5s, apply: {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: late}}}]
expect: [{never: a.Admitted, for: 4s}, {event: a.Admitted, within: 5s}]
---
description: The victims are the fewest that will do, so one taken early is spared if a later one suffices.
queues: {main: {cpu: 4, preemption: {withinClusterQueue: LowerPriority}}}
workloads:
  - {name: small, priority: 1, requests: {cpu: 1}}
  - {name: large, priority: 2, requests: {cpu: 3}}
  - {name: urgent, priority: 9, submit: 5s, requests: {cpu: 3}}
expect: [{event: large.Evicted, reason: Preempted/InClusterQueue, by: urgent}, {never: small.Evicted}]
---
description: borrowWithinCohort takes no victim above its threshold.
queues:
  pool: {cpu: 2, cohortName: all}
  guest: {cpu: 0, cohortName: all}
  main:
    cpu: 0
    cohortName: all
    preemption: {reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: 1}}
workloads:
  - {name: low, queue: guest, priority: 1, requests: {cpu: 1}}
  - {name: middle, queue: guest, priority: 2, requests: {cpu: 1}}
  - {name: first, queue: main, priority: 9, submit: 5s, requests: {cpu: 1}}
  - {name: second, queue: main, priority: 9, submit: 9s, requests: {cpu: 1}}
expect: [{event: low.Evicted, reason: Preempted/InCohortReclaimWhileBorrowing}, {never: middle.Evicted}, {never: second.Admitted}]
---
description: With fair sharing, a borrower of weight zero loses to any other borrower.
kueue: {fairSharing: {preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]}}
queues:
  pool: {cpu: 4, cohortName: all}
  weightless: {cpu: 0, cohortName: all, fairSharing: {weight: 0}}
  main: {cpu: 0, cohortName: all, preemption: {reclaimWithinCohort: Any}}
workloads:
  - {name: a, queue: weightless, requests: {cpu: 1}}
  - {name: b, queue: main, submit: 5s, requests: {cpu: 4}}
expect: [{event: a.Evicted, reason: Preempted/InCohortFairSharing, by: b}]
---
description: With the timestamp buffer, an equal must be five minutes newer to be preempted.
kueue: {featureGates: {SchedulerTimestampPreemptionBuffer: true}}
queues: {main: {cpu: 4, preemption: {withinClusterQueue: LowerOrNewerEqualPriority}}}
workloads:
  - {name: early, requests: {cpu: 3}, runtime: 20s}
  - {name: wide, submit: 2s, requests: {cpu: 4}}
  - {name: newer, submit: 4s, requests: {cpu: 1}, runtime: 1m}
expect: [{never: newer.Evicted}, {order: [newer.Finished, wide.Admitted]}]
---
description: A check for one flavor holds back only the workloads that get that flavor.
flavors: {reserved: {}, flex: {}}
queues: {main: {cpu: 1, admissionChecksStrategy: {admissionChecks: [{name: capacity, onFlavors: [flex]}]}}}
manifests: [{apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: capacity}, spec: {controllerName: example.com/c}}]
checks: {capacity: [{after: 30s, state: Ready}]}
workloads: [{name: a, requests: {cpu: 1}}, {name: b, submit: 1s, requests: {cpu: 1}}]
expect: [{event: a.Admitted, within: 0s}, {never: b.Admitted, for: 30s}, {event: b.Admitted, within: 31s}]
---
description: A quota too large to hold is unlimited, in a cohort too.
queues: {one: {cpu: 1000000000Ti, cohortName: all}, two: {cpu: 1000000000Ti, cohortName: all}, none: {cpu: 0, cohortName: all}}
workloads: [{name: a, queue: none, pods: 1000, requests: {cpu: 1M}}]
expect: [{event: a.QuotaReserved, borrowing: true}]
