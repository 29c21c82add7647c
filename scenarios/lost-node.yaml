version: 1
description: A gang and a Job of independent tasks each lose a node.
nodes:
  - {name: gpu, count: 4, allocatable: {nvidia.com/gpu: 8}}
defaults: {pods: 2, requests: {nvidia.com/gpu: 8}, startup: 1m}
workloads:
  - {name: train, runtime: 2h, checkpoint: 30m, backoffLimit: 6}
  - {name: sweep, submit: 1m, runtime: 40m, completions: 5}
events:
  - {at: 50m, loseNode: gpu-1, for: 5m}
  - {at: 60m, loseNode: gpu-3, for: 5m}
