version: 1
description: Two checks that began in the same second answer in the queue's order, so the higher priority gets the only node.
latency: none
until: 1m
manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: default}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: capacity}, spec: {controllerName: example.com/check}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: main}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: main}
    spec:
      namespaceSelector: {}
      resourceGroups: [{coveredResources: [cpu], flavors: [{name: default, resources: [{name: cpu, nominalQuota: 2}]}]}]
      admissionChecksStrategy: {admissionChecks: [{name: capacity}]}
checks: {capacity: [{after: 10s, state: Ready}]}
nodes: [{name: only, allocatable: {cpu: 1}}]
defaults: {queue: main, requests: {cpu: 1}, runtime: 10s}
workloads: [{name: low}, {name: high, priority: 1}]
