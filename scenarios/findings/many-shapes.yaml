# Each time quota comes free, Kueue tries the waiting workloads from the top, one shape (pod sets
# and priority) per cycle. Here 200 shapes fail before `small` is tried. In the simulation that
# takes no time. On a busy cluster more quota may come free first, and Kueue then starts over (kueue#2270).
#
# Cure: fewer sizes of request, or --set 'workloads[0].priority=1'
version: 1
description: A small job is admitted only after 200 larger ones, each of its own size, have failed.
manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: default}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: main}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: main}
    spec:
      namespaceSelector: {}
      resourceGroups:
      - coveredResources: [memory]
        flavors: [{name: default, resources: [{name: memory, nominalQuota: 1000Gi}]}]
trace: ../../traces/many-shapes.csv
workloads:
  - {name: small, submit: 2m, requests: {memory: 50Gi}, runtime: 10m}
until: 90m
