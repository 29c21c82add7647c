# Many short attempts in a long run, by workloads whose names differ only at the end or in the middle.
version: 1
kueue:
  waitForPodsReady:
    timeout: 20s
    requeuingStrategy: {backoffLimitCount: 40, backoffBaseSeconds: 5, backoffMaxSeconds: 10}
manifests: [../../scenarios/queues/one-flavor.yaml]
defaults: {queue: training, requests: {nvidia.com/gpu: 8}, runtime: 3d}
workloads:
  - {name: foundation-model-pretraining-sweep-learning-rate-shard-0001, submit: 1d, startup: never}
  - {name: foundation-model-pretraining-sweep-learning-rate-shard-0002}
  - {name: foundation-model-pretraining-trial-learning-rate-shard-0002}
