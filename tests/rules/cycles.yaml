description: A cycle admits one workload of a ClusterQueue, at its end.
latency: {controller: 0, scheduler: 0, cycle: 2s}
tieBreak: arrival
defaults: {requests: {cpu: 1}}
workloads: [{name: a}, {name: b}, {name: c}]
expect:
  - {never: a.Admitted, for: 1999ms}
  - {event: a.Admitted, within: 2s}
  - {never: c.Admitted, for: 5999ms}
  - {event: c.Admitted, within: 6s}
---
description: The heads of two ClusterQueues share a cycle, and the second sees what the first has taken.
latency: {controller: 0, scheduler: 0, cycle: 2s}
queues: {one: {cpu: 2, cohortName: all}, two: {cpu: 2, cohortName: all}, apart: {cpu: 1}}
workloads:
  - {name: a, queue: one, priority: 1, requests: {cpu: 3}}
  - {name: b, queue: two, requests: {cpu: 3}}
  - {name: c, queue: apart, requests: {cpu: 1}}
expect: [{event: a.Admitted, within: 2s}, {event: c.Admitted, within: 2s}, {never: b.Admitted}]
---
description: Each shape that does not fit costs a cycle.
latency: {controller: 0, scheduler: 0, cycle: 1s}
tieBreak: arrival
workloads: [{name: a, requests: {cpu: 5}}, {name: b, requests: {cpu: 6}}, {name: like-b, requests: {cpu: 6}}, {name: c, requests: {cpu: 1}}]
expect: [{never: c.Admitted, for: 2999ms}, {event: c.Admitted, within: 3s}]
---
description: Without SchedulingEquivalenceHashing each workload does, and is retried when quota comes free.
kueue: {featureGates: {SchedulingEquivalenceHashing: false}}
latency: {controller: 0, scheduler: 0, cycle: 1s}
tieBreak: arrival
workloads: [{name: a, requests: {cpu: 3}}, {name: b, requests: {cpu: 2}}, {name: like-b, requests: {cpu: 2}}, {name: c, requests: {cpu: 1}}]
events: [{at: 10s, finish: a}]
expect: [{never: c.Admitted, for: 3999ms}, {event: c.Admitted, within: 4s}, {event: b.Admitted, within: 12s}]
---
description: Quota that comes free after the snapshot is not seen, and a later arrival does not overtake the head.
latency: {controller: 0, scheduler: 0, cycle: 2s, requeueBatch: 5s}
workloads:
  - {name: a, requests: {cpu: 3}}
  - {name: b, submit: 10s, requests: {cpu: 2}}
  - {name: c, submit: 30s, requests: {cpu: 2}}
  - {name: urgent, submit: 31s, priority: 9, requests: {cpu: 2}}
events: [{at: 11s, finish: a}]
expect:
  - {never: b.Admitted, for: 17999ms}
  - {event: b.Admitted, within: 18s}
  - {event: c.Admitted, within: 32s}
  - {never: urgent.Admitted}
---
description: A target is evicted although the quota has come free since the snapshot. A head that is gone is not admitted.
latency: {controller: 0, scheduler: 0, cycle: 2s}
queues: {main: {cpu: 4, preemption: {withinClusterQueue: LowerPriority}}}
workloads:
  - {name: low, requests: {cpu: 2}}
  - {name: peer, priority: 5, requests: {cpu: 2}}
  - {name: high, submit: 10s, priority: 5, requests: {cpu: 2}}
  - {name: gone, submit: 60s, priority: 9, requests: {cpu: 0}}
events: [{at: 11s, finish: peer}, {at: 61s, delete: gone}]
expect: [{event: low.Evicted, by: high, within: 12s}, {never: gone.QuotaReserved}]
---
description: While Kueue spins on a StrictFIFO head, an arrival waits for the cycle that is under way.
latency: {controller: 0, scheduler: 0, cycle: 2s}
queues: {strict: {cpu: 1, queueingStrategy: StrictFIFO}, other: {cpu: 1}}
workloads: [{name: stuck, queue: strict, requests: {cpu: 2}}, {name: a, queue: other, submit: 101s, requests: {cpu: 1}}]
expect: [{never: a.Admitted, for: 103999ms}, {event: a.Admitted, within: 104s}]
---
description: A cycle that Kueue goes down in makes no write.
latency: {controller: 0, scheduler: 0, cycle: 4s}
workloads: [{name: a, requests: {cpu: 1}}]
events: [{at: 1s, kueue: down, for: 1s}]
expect: [{never: a.Admitted, for: 5999ms}, {event: a.Admitted, within: 6s}]
---
description: One cycle can be made slow.
delays: [{reaction: cycle, occurrence: 2, takes: 3s}]
tieBreak: arrival
workloads: [{name: a, requests: {cpu: 1}}, {name: b, requests: {cpu: 1}}]
expect: [{event: a.Admitted, within: 0s}, {never: b.Admitted, for: 2999ms}, {event: b.Admitted, within: 3s}]
