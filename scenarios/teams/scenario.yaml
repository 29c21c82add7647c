# The example of docs/guides/size-a-cluster.md and gate-a-quota-change.md. The jobs are synthetic:
# kueue-sim generate --count 300 --rate 3/h --runtime lognormal:2h,8h --pods 1:70,2:25,4:5 \
#   --queues vision:45,search:35,speech:20 --request nvidia.com/gpu=4 --out jobs.csv
version: 1
description: Three teams share eight nodes of H100s for four days.
manifests: [queues]
trace: jobs.csv
nodes:
  - {name: h100, count: 8, labels: {gpu: h100}, allocatable: {nvidia.com/gpu: 8}}
defaults:
  startup: {lognormal: {median: 45s, p95: 3m}}
  checkpoint: 30m
