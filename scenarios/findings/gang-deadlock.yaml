# The quota has room for both gangs, and the nodes for only one. Their pods are placed in turns,
# so each gets part of what it needs. They time out together, back off together and meet again.
#
# Cure: --set blockAdmission=true
version: 1
description: Two half-placed gangs each hold the nodes that the other needs.
kueue:
  waitForPodsReady:
    timeout: 10m
    requeuingStrategy: {backoffLimitCount: 2}
manifests: [../queues/one-flavor.yaml]
nodes:
  - {name: gpu, count: 20, allocatable: {nvidia.com/gpu: 1}}
workloads:
  - {name: left, pods: 16, requests: {nvidia.com/gpu: 1}, runtime: 20m, startup: 1m}
  - {name: right, pods: 16, requests: {nvidia.com/gpu: 1}, runtime: 20m, startup: 1m}
