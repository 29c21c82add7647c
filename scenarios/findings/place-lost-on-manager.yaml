# The manager requeues by creation time, so `train` should keep its place after a timeout. But the worker's timeout runs
# out first. To the manager that is a Retry of its check, which sends `train` behind every job that waits.
#
# Cure: --set timeout=5m
version: 1
manifests: [../queues/manager.yaml]
workers:
  - {name: east, manifests: [../queues/worker.yaml], kueue: {waitForPodsReady: {timeout: 10m}}}
  - {name: west, manifests: [../queues/worker.yaml], kueue: {waitForPodsReady: {timeout: 10m}}}
defaults: {requests: {nvidia.com/gpu: 8}}
kueue: {waitForPodsReady: {timeout: 30m, requeuingStrategy: {timestamp: Creation}}}
workloads:
  - {name: long, runtime: 6h}
  - {name: train, submit: 1m, runtime: 1h, startup: [never, 1m]}
  - {name: later-1, submit: 2m, runtime: 1h}
  - {name: later-2, submit: 3m, runtime: 1h}
  - {name: later-3, submit: 4m, runtime: 1h}
