description: A workload that asks for nothing gets no flavor, so no check applies to it.
manifests: [{kind: AdmissionCheck, metadata: {name: slow}}]
queues: {main: {cpu: 4, admissionChecksStrategy: {admissionChecks: [{name: slow}]}}}
checks: {slow: {after: 1h, state: Ready}}
workloads: [{name: free, runtime: 1m}, {name: charged, requests: {cpu: 1}, runtime: 1m}]
expect: [{event: free.Admitted, within: 1s}, {never: charged.Admitted, for: 59m}]
---
description: A resource that the queue does not cover adds nothing to the entry penalty.
kueue:
  admissionFairSharing: {usageHalfLifeTime: 1h, usageSamplingInterval: 5m}
  resources: {quotaCheckStrategy: IgnoreUndeclared}
manifests: [{kind: LocalQueue, metadata: {name: light}, spec: {clusterQueue: main}}]
queues: {main: {cpu: 3, admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}}}
defaults: {runtime: 10m}
workloads:
  - {name: a, queue: light, requests: {cpu: 1, memory: 1Gi}}
  - {name: b, queue: main, requests: {cpu: 2}}
  - {name: heavy, queue: main, submit: 1m, requests: {cpu: 3}}
  - {name: light, queue: light, submit: 2m, requests: {cpu: 3}}
expect: [{order: [light.Admitted, heavy.Admitted]}]
