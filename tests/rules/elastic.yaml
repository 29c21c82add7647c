description: The work of an elastic job goes on while it grows and shrinks.
workloads: [{name: a, elastic: true, pods: 2, requests: {cpu: 1}, runtime: 100s, startup: 10s}]
events: [{at: 20s, resize: a, pods: 4}, {at: 50s, resize: a, pods: 1}]
expect:
  - {event: a.QuotaReserved#2, pods: 4, within: 20s}
  - {event: a.PodsReady#2, within: 30s}
  - {event: a.Resized, pods: 1, within: 50s}
  - {never: a.Finished#2, for: 109s}
  - {event: a.Finished#2, reason: Succeeded, within: 110s}
---
description: More pods get through the tasks sooner.
workloads: [{name: a, elastic: true, pods: 1, completions: 5, requests: {cpu: 1}, runtime: 10s, resizes: [{after: 10s, pods: 4}]}]
expect: [{never: a.Finished#2, for: 19s}, {event: a.Finished#2, reason: Succeeded, within: 20s}]
---
description: A job that shrinks gives up its nodes.
queues: {main: {cpu: 8}}
nodes: [{name: pool, count: 4, allocatable: {cpu: 1}}]
workloads:
  - {name: a, elastic: true, pods: 4, requests: {cpu: 1}}
  - {name: b, submit: 1s, pods: 3, requests: {cpu: 1}}
events: [{at: 10s, resize: a, pods: 1}]
expect: [{never: b.PodsReady, for: 9s}, {event: b.PodsReady, within: 10s}, {never: a.PodsNotReady}]
---
description: A job that is resized before it is submitted has the new size.
workloads: [{name: a, submit: 10s, elastic: true, requests: {cpu: 1}}]
events: [{at: 5s, resize: a, pods: 3}]
expect: [{event: a.QuotaReserved, pods: 3, within: 10s}, {never: a.Resized}]
---
description: A slice that is preempted while its replacement waits is finished, and its pods keep their nodes.
queues: {main: {cpu: 4, preemption: {withinClusterQueue: LowerPriority}}}
nodes: [{name: pool, count: 4, allocatable: {cpu: 1}}]
workloads:
  - {name: a, elastic: true, pods: 2, requests: {cpu: 1}, runtime: 1m}
  - {name: b, submit: 20s, priority: 1, pods: 4, requests: {cpu: 1}}
events: [{at: 10s, resize: a, pods: 5}]
expect:
  - {event: a.Finished, reason: WorkloadSliceReplaced, within: 20s}
  - {never: a.QuotaReleased}
  - {event: b.Admitted, within: 20s}
  - {never: b.PodsReady, for: 59s}
  - {event: b.PodsReady, within: 60s}
---
description: A job that ends while it waits to grow keeps its old quota until it is deleted.
workloads:
  - {name: a, elastic: true, pods: 2, requests: {cpu: 1}, runtime: 20s}
  - {name: b, submit: 30s, pods: 3, requests: {cpu: 1}}
events: [{at: 10s, resize: a, pods: 5}, {at: 60s, delete: a}]
expect: [{never: b.Admitted, for: 59s}, {event: b.Admitted, within: 60s}]
---
description: The extra pods wait for the new slice's admission checks, and one pod set grows from none.
manifests: [{apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: c}, spec: {controllerName: example.com/c}}]
queues: {main: {cpu: 4, admissionChecksStrategy: {admissionChecks: [{name: c}]}}}
checks: {c: [{after: 5s, state: Ready}]}
workloads: [{name: a, elastic: true, podSets: [{name: head, requests: {cpu: 1}}, {name: workers, pods: 0, requests: {cpu: 1}}]}]
events: [{at: 10s, resize: a, podSet: workers, pods: 3}]
expect:
  - {event: a.Finished, reason: WorkloadSliceReplaced, within: 10s}
  - {never: a.PodsReady#2, for: 14s}
  - {event: a.PodsReady#2, within: 15s}
