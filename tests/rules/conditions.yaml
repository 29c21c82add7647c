description: An event waits for counts, others follow it by name, and a condition that holds already is not waited for.
defaults: {requests: {cpu: 4}}
workloads: [{name: a}, {name: b, submit: 5s}, {name: c, submit: 1s, submitAfter: full}]
events:
  - {name: full, waitFor: {clusterQueue: main, pending: 1, admitted: 1}}
  - {name: freed, after: full, waitFor: {queue: main, pending: 2}, delay: 2s, finish: a}
  - {after: freed, waitFor: {workload: a, is: Finished}, delay: 1s, deactivate: c}
  - {at: 20s, waitFor: {workload: b, is: Admitted}, delete: b}
  - {waitFor: {workload: c, is: Evicted}, delete: a}
expect:
  - {event: c.Created, after: full, within: 1s}
  - {never: a.Finished, for: 7999ms}
  - {event: b.Admitted, after: freed, within: 0s}
  - {event: c.Deactivated, within: 9s}
  - {consistently: {workload: b, is: Admitted}, after: b.Admitted, for: 11s}
  - {consistently: {workload: c, isNot: QuotaReserved}, after: c.Created}
  - {eventually: {clusterQueue: main, pending: 0, reserving: 1}, after: freed, within: 1s}
  - {eventually: {workload: b, is: Deleted}, within: 20s}
---
description: A workload that waits for its checks is reserving, and not admitted.
manifests: [{apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: slow}, spec: {controllerName: example.com/slow}}]
queues: {main: {cpu: 4, admissionChecksStrategy: {admissionChecks: [{name: slow}]}}}
checks: {slow: [{after: 10s, state: Ready}]}
workloads: [{name: a, requests: {cpu: 1}}]
expect:
  - {consistently: {clusterQueue: main, pending: 0, reserving: 1, admitted: 0}, for: 9s}
  - {eventually: {clusterQueue: main, reserving: 1, admitted: 1}, within: 10s}
