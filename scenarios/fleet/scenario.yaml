# The example of docs/guides/multikueue.md. The jobs are synthetic:
# kueue-sim generate --count 200 --rate 4/h --runtime lognormal:2h,8h --pods 1:70,2:25,4:5 \
#   --queues vision:45,search:35,speech:20 --request nvidia.com/gpu=4 --out jobs.csv
version: 1
description: Three teams share nine nodes of H100s in three regions for two days.
manifests: [manager.yaml]
trace: jobs.csv
workers:
  - name: us-east
    manifests: [us-east.yaml]
    nodes: [{name: h100, count: 4, labels: {gpu: h100}, allocatable: {nvidia.com/gpu: 8}}]
  - name: us-west
    manifests: [us-west.yaml]
    nodes: [{name: h100, count: 3, labels: {gpu: h100}, allocatable: {nvidia.com/gpu: 8}}]
  - name: europe
    manifests: [europe.yaml]
    nodes: [{name: h100, count: 2, labels: {gpu: h100}, allocatable: {nvidia.com/gpu: 8}}]
defaults:
  startup: {lognormal: {median: 45s, p95: 3m}}
  checkpoint: 30m
