# With no ProvisioningRequest the timer starts before the nodes are ordered.
#
# Cure: --set timeout=15m
version: 1
description: A job times out while its node boots.
kueue:
  waitForPodsReady: {timeout: 5m}
manifests: [../queues/one-flavor.yaml]
nodes:
  - {name: gpu, allocatable: {nvidia.com/gpu: 8}, autoscale: {max: 4, boot: 8m}}
workloads:
  - {name: train, submit: 1m, requests: {nvidia.com/gpu: 8}, runtime: 2h}
