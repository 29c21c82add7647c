version: 1
description: Heads of two queues tie for the last quota, again and again. The same luck decides as in the run that was cut.
latency: none
until: 1m
manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: default}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: a}, spec: {clusterQueue: a}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: a}
    spec:
      namespaceSelector: {}
      resourceGroups: [{coveredResources: [cpu], flavors: [{name: default, resources: [{name: cpu, nominalQuota: 0.5}]}]}]
      cohortName: all
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: b}, spec: {clusterQueue: b}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: b}
    spec:
      namespaceSelector: {}
      resourceGroups: [{coveredResources: [cpu], flavors: [{name: default, resources: [{name: cpu, nominalQuota: 0.5}]}]}]
      cohortName: all
defaults: {requests: {cpu: 1}, startup: 0s, runtime: 2s}
workloads:
  - {name: a10, queue: a, submit: 10s}
  - {name: b10, queue: b, submit: 10s}
  - {name: a20, queue: a, submit: 20s}
  - {name: b20, queue: b, submit: 20s}
  - {name: a30, queue: a, submit: 30s}
  - {name: b30, queue: b, submit: 30s}
  - {name: a40, queue: a, submit: 40s}
  - {name: b40, queue: b, submit: 40s}
  - {name: a50, queue: a, submit: 50s}
  - {name: b50, queue: b, submit: 50s}
