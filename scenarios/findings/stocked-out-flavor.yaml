# After a timeout Kueue starts again from the first flavor that has quota, nodes or no nodes.
#
# Cure: --set 'ClusterQueue/gpus.quota[reserved][nvidia.com/gpu]=0'
version: 1
description: A job keeps returning to a flavor with no nodes, while the next flavor stands free.
kueue:
  waitForPodsReady: {timeout: 10m}
manifests: [../queues/two-flavors.yaml]
workloads:
  - {name: train, submit: 1m, pods: 2, requests: {nvidia.com/gpu: 8}, runtime: 30m}
events:
  - {at: 0s, stockout: reserved, for: 1h}
