# After a failed request Kueue starts again from the first flavor that has quota.
#
# Cure: --set 'capacity[spot]=0'
version: 1
description: A job uses up its retries on spot nodes, while nodes on demand could be had.
manifests: [../queues/cloud.yaml]
nodes:
  - {name: spot, labels: {tier: spot}, allocatable: {nvidia.com/gpu: 8}, autoscale: {max: 8, boot: 2m, failureRate: 1}}
  - {name: on-demand, labels: {tier: on-demand}, allocatable: {nvidia.com/gpu: 8}, autoscale: {max: 8, boot: 2m}}
  - {name: reserved, count: 8, labels: {tier: reserved}, allocatable: {nvidia.com/gpu: 8}}
workloads:
  - {name: resident, pods: 8, requests: {nvidia.com/gpu: 8}, runtime: 1d}
  - {name: train, submit: 1m, pods: 2, requests: {nvidia.com/gpu: 8}, runtime: 2h}
