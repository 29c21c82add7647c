# Both workers are full. Each preempts a job of its own for its copy of `urgent`, which can run on only one of them.
#
# Cure: --set kueue.featureGates.MultiKueueOrchestratedPreemption=true --set 'workers[*].kueue.featureGates.MultiKueueOrchestratedPreemption=true'
version: 1
manifests: [../queues/manager.yaml]
workers:
  - {name: east, manifests: [../queues/worker.yaml]}
  - {name: west, manifests: [../queues/worker.yaml]}
defaults: {requests: {nvidia.com/gpu: 8}}
workloads:
  - {name: batch-east, cluster: east, runtime: 2h}
  - {name: batch-west, cluster: west, runtime: 2h}
  - {name: urgent, submit: 30m, priority: 100, runtime: 1h}
