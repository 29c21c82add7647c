description: An eviction sets work back to the checkpoint.
workloads: [{name: a, requests: {cpu: 1}, runtime: 100s, checkpoint: 30s}]
events: [{at: 70s, deactivate: a}, {at: 80s, reactivate: a}]
expect: [{never: a.Finished, for: 119s}, {event: a.Finished, within: 120s}]
---
description: A disruption only pauses the work.
workloads: [{name: a, requests: {cpu: 1}, runtime: 100s}]
events: [{at: 70s, disrupt: a, for: 10s}]
expect: [{never: a.Finished, for: 109s}, {event: a.Finished, within: 110s}]
---
description: A pod that loses its node is replaced, starts afresh, and costs the work since the checkpoint.
nodes: [{name: pool, count: 2, allocatable: {cpu: 1}}]
workloads: [{name: a, pods: 2, requests: {cpu: 1}, startup: 5s, runtime: 100s, checkpoint: 30s}]
events: [{at: 45s, scale: pool, count: 1}, {at: 60s, scale: pool, count: 2}]
expect:
  - {event: a.PodsNotReady, within: 45s}
  - {event: a.PodsReady#2, reason: Recovered, within: 65s}
  - {never: a.Finished, for: 134s}
  - {event: a.Finished, within: 135s}
---
description: A drained node lets its pods end, and takes no more.
nodes: [{name: pool, count: 1, allocatable: {cpu: 2}}]
workloads: [{name: a, requests: {cpu: 1}, runtime: 20s}, {name: b, submit: 10s, requests: {cpu: 1}}]
events: [{at: 5s, scale: pool, count: 0, drain: true}]
expect: [{never: a.PodsNotReady}, {event: a.Finished, within: 20s}, {never: b.PodsReady, for: 1h}]
---
description: Packing leaves a whole node for a wide pod.
nodes: [{name: pool, count: 2, allocatable: {cpu: 2}}]
placement: pack
workloads: [{name: a, pods: 2, requests: {cpu: 1}}, {name: wide, submit: 1s, requests: {cpu: 2}}]
expect: [{event: wide.PodsReady, within: 1s}]
---
description: Spreading does not.
nodes: [{name: pool, count: 2, allocatable: {cpu: 2}}]
workloads: [{name: a, pods: 2, requests: {cpu: 1}}, {name: wide, submit: 1s, requests: {cpu: 2}}]
expect: [{never: wide.PodsReady, for: 1h}]
---
description: Gangs admitted at one instant take turns after their head start, and so can deadlock.
queues: {main: {cpu: 16}}
nodes: [{name: pool, count: 10, allocatable: {cpu: 1}}]
workloads: [{name: a, pods: 8, requests: {cpu: 1}}, {name: b, pods: 8, requests: {cpu: 1}}]
expect: [{never: a.PodsReady, for: 20m}, {never: b.PodsReady, for: 20m}]
---
description: A stock-out needs no nodes, and holds up only its own flavor.
flavors: {spot: {}, reserved: {}}
workloads: [{name: a, submit: 1s, requests: {cpu: 4}}, {name: b, submit: 2s, requests: {cpu: 4}}]
events: [{at: 0s, stockout: spot, for: 1m}]
expect: [{never: a.PodsReady, for: 59s}, {event: a.PodsReady, within: 1m}, {event: b.PodsReady, within: 2s}]
---
description: An admission inside a failStarts window never becomes ready, even after the window.
kueue: {waitForPodsReady: {timeout: 1m}}
workloads: [{name: a, submit: 1s, requests: {cpu: 1}}]
events: [{at: 0s, failStarts: main, for: 10s}]
expect: [{order: [a.Evicted, a.PodsReady]}]
---
description: quotaRelease counts from the eviction.
kueue: {waitForPodsReady: {timeout: 10s}}
latency: {}
workloads: [{name: a, requests: {cpu: 1}, startup: [never, 0s], quotaRelease: 30s}]
expect: [{never: a.QuotaReleased, after: a.Evicted, for: 29999ms}, {event: a.QuotaReleased, after: a.Evicted, within: 30s}]
---
description: A resubmitted workload is a new Workload, whose wait counts from the first submit.
kueue: {waitForPodsReady: {timeout: 10s, requeuingStrategy: {backoffLimitCount: 0}}}
workloads: [{name: a, requests: {cpu: 1}, startup: [never, 0s], runtime: 1s, resubmit: 1m}]
expect:
  - {event: a.Created#2, after: a.Deactivated, within: 1m}
  - {metric: time_to_start_max, atLeast: 70s, atMost: 70s}
  - {metric: finished, atLeast: 1, atMost: 1}
