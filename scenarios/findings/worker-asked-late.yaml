# The incremental dispatcher asks one more worker every five minutes. East comes first and is full, so `train` waits
# while west stands idle.
#
# Cure: --set dispatcher=all-at-once
version: 1
manifests: [../queues/manager.yaml]
workers:
  - {name: east, manifests: [../queues/worker.yaml]}
  - {name: west, manifests: [../queues/worker.yaml]}
defaults: {requests: {nvidia.com/gpu: 8}}
kueue:
  multiKueue:
    dispatcherName: kueue.x-k8s.io/multikueue-dispatcher-incremental
    incrementalDispatcherConfig: {stepSize: 1}
workloads:
  - {name: long, cluster: east, runtime: 2h}
  - {name: train, submit: 1m, runtime: 1h}
