# The manager cannot reach east for 40 minutes. After 15 it gives the worker up and sends `train` to west, while `train`
# runs on in east.
#
# Cure: --set workerLostTimeout=46m
version: 1
manifests: [../queues/manager.yaml]
workers:
  - {name: east, manifests: [../queues/worker.yaml]}
  - {name: west, manifests: [../queues/worker.yaml]}
defaults: {requests: {nvidia.com/gpu: 8}}
workloads:
  - {name: short, cluster: west, runtime: 5m} # so that east gets `train`
  - {name: train, submit: 1m, runtime: 2h}
events:
  - {at: 10m, disconnect: east, for: 40m}
