version: 1
description: >-
  A week of GPU jobs on reserved nodes, then spot nodes, then nodes on demand.
  The jobs, prices, boot times and lifetimes are made up.
kueue:
  waitForPodsReady: {timeout: 15m}
manifests: [queues/cloud.yaml]
placement: pack
nodes:
  - {name: reserved, count: 8, labels: {tier: reserved}, allocatable: {nvidia.com/gpu: 8}, price: 20}
  - name: spot
    labels: {tier: spot}
    allocatable: {nvidia.com/gpu: 8}
    autoscale: {max: 8, boot: {lognormal: {median: 4m, p95: 10m}}, failureRate: 0.05}
    lifetime: {exponential: 20h}
    price: 12
  - name: on-demand
    labels: {tier: on-demand}
    allocatable: {nvidia.com/gpu: 8}
    autoscale: {max: 8, boot: {lognormal: {median: 4m, p95: 10m}}}
    price: 32
defaults:
  startup: 2m
  checkpoint: 30m
trace: ../traces/cloud.csv
compare:
  capacity[reserved]: [0, 0.5, 2]
