# The quota has room for the gang, and the pool does not. The autoscaler adds a node for each pod that it can,
# and those nodes are paid for until the timeout, again and again.
#
# Cure: --set 'nodes[gpu].autoscale.max=4'
version: 1
description: A gang pays for three of the four nodes that it needs.
kueue:
  waitForPodsReady:
    timeout: 30m
    requeuingStrategy: {backoffLimitCount: 3}
manifests: [../queues/one-flavor.yaml]
nodes:
  - {name: gpu, allocatable: {nvidia.com/gpu: 8}, autoscale: {max: 3, boot: 4m}, price: 30}
workloads:
  - {name: train, pods: 4, requests: {nvidia.com/gpu: 8}, runtime: 2h}
