# kueue-sim compare scenarios/upgrade.yaml --vary release=0.19.2,0.20.0
#
# The cluster has a priority class that happens to be called `default`. From Kueue 0.20 every job
# without a class gets it, and so goes ahead of the jobs that ask for `nightly`.
version: 1
description: Jobs with and without a priority class share 32 GPUs.
manifests:
  - queues/one-flavor.yaml
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: default}, value: 100}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: nightly}, value: 10}
defaults: {pods: 4, requests: {nvidia.com/gpu: 8}}
workloads:
  - {name: first, runtime: 1h}
  - {name: report, submit: 10m, priorityClass: nightly, runtime: 20m}
  - {name: sweep, submit: 20m, runtime: 4h}
