# kueue-sim compare scenarios/stock-out.yaml
#
# Kueue admits by quota, and does not know that nodes are gone. A large job gets part of its pods
# placed, holds those nodes and its quota until the timeout, and is evicted. Where should it rejoin
# the queue, and how often should it be tried?
version: 1
description: Half of a cluster's four GPU nodes are out of stock for four hours.
kueue:
  waitForPodsReady:
    timeout: 15m
    requeuingStrategy:
      timestamp: Creation      # It keeps its place. Under Eviction it goes to the back.
      backoffMaxSeconds: 300
manifests: [queues/one-flavor.yaml]
trace: ../traces/stock-out.csv
nodes:
  - {name: gpu, count: 4, allocatable: {nvidia.com/gpu: 8}}
defaults:
  startup: {lognormal: {median: 1m, p95: 3m}}   # from a pod's placement to its readiness
events:
  - {at: 30m, scale: gpu, count: 2, drain: true}
  - {at: 4h30m, scale: gpu, count: 4}
