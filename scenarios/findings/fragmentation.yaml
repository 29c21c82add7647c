# One job is left in each rack. Six nodes are free, but no rack has four.
#
# Cure: --set topologyRequests.all=preferred
version: 1
description: A gang that requires a rack waits beside six empty nodes.
manifests: [../queues/racks.yaml]
nodes:
  - {name: gpu, count: 8, labels: {kind: gpu}, domains: {example.com/block: 8, example.com/rack: 4}, allocatable: {nvidia.com/gpu: 8}}
defaults: {requests: {nvidia.com/gpu: 8}, startup: 1m, topologyRequest: {required: example.com/rack}}
workloads:
  - {name: long-1, runtime: 4h}
  - {name: short, submit: 1m, pods: 3, runtime: 20m}
  - {name: long-2, submit: 2m, runtime: 4h}
  - {name: train, submit: 30m, pods: 4, runtime: 1h}
