# `train` loses a pod with its node, and east evicts it after its recoveryTimeout. Its new Job has no failed pod, and
# Kubernetes lets no Job's count of those go down. So the manager never sees it ready, and times it out again and again.
#
# Cure: --set 'workers[*].recoveryTimeout=30m'
version: 1
manifests: [../queues/manager.yaml]
workers:
  - {name: east, manifests: [../queues/worker.yaml], nodes: [{name: gpu, allocatable: {nvidia.com/gpu: 8}}], kueue: {waitForPodsReady: {timeout: 1h, recoveryTimeout: 5m}}}
  - {name: west, manifests: [../queues/worker.yaml], nodes: [{name: gpu, allocatable: {nvidia.com/gpu: 8}}], kueue: {waitForPodsReady: {timeout: 1h, recoveryTimeout: 5m}}}
defaults: {requests: {nvidia.com/gpu: 8}}
until: 6h
workloads:
  - {name: short, cluster: west, runtime: 5m} # so that east gets `train`
  - {name: train, submit: 1m, runtime: 2h, checkpoint: 1h}
events:
  - {at: 20m, cluster: east, loseNode: gpu-0, for: 15m}
