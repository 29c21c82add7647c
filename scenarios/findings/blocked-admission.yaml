# With blockAdmission, Kueue admits nothing while any admitted workload is not ready.
#
# Cure: --set blockAdmission=false
version: 1
description: One job that cannot start keeps the others out of a nearly empty cluster.
kueue:
  waitForPodsReady:
    timeout: 30m
    blockAdmission: true
    requeuingStrategy: {backoffLimitCount: 0}
manifests: [../queues/one-flavor.yaml]
defaults: {requests: {nvidia.com/gpu: 8}, runtime: 20m, startup: 1m}
workloads:
  - {name: broken, startup: never}
  - {name: first, submit: 2m}
  - {name: second, submit: 4m}
