# `train` asks to grow beyond the quota, and ends while that slice waits. Kueue finishes only the waiting slice, so the
# running one keeps its quota, and `next` is never admitted.
#
# Cure: --set 'events=[{at: 10m, resize: train, pods: 8}]'
version: 1
manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: default}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: main}
    spec:
      namespaceSelector: {}
      resourceGroups: [{coveredResources: [cpu], flavors: [{name: default, resources: [{name: cpu, nominalQuota: 8}]}]}]
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: main}}
workloads:
  - {name: train, elastic: true, pods: 4, requests: {cpu: 1}, runtime: 1h}
  - {name: next, submit: 30m, pods: 6, requests: {cpu: 1}, runtime: 1h}
events:
  - {at: 10m, resize: train, pods: 12}
