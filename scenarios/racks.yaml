# Should training jobs require a rack, or only prefer one? docs/guides/topology.md reads the answer.
version: 1
description: Gangs of four nodes share eight racks with jobs of one node. Across racks a gang runs 25% slower.
manifests: [queues/racks.yaml]
nodes:
  - {name: gpu, count: 32, labels: {kind: gpu}, domains: {example.com/block: 16, example.com/rack: 4}, allocatable: {nvidia.com/gpu: 8}}
defaults:
  requests: {nvidia.com/gpu: 8}
  startup: 1m
  runtime: {lognormal: {median: 3h, p95: 12h}}
  submit: {uniform: [0s, 24h]}
  topologyRequest: {required: example.com/rack}
  slowdown: {example.com/rack: 1.25}
workloads:
  - {name: train-01, pods: 4}
  - {name: train-02, pods: 4}
  - {name: train-03, pods: 4}
  - {name: train-04, pods: 4}
  - {name: train-05, pods: 4}
  - {name: train-06, pods: 4}
  - {name: train-07, pods: 4}
  - {name: train-08, pods: 4}
  - {name: train-09, pods: 4}
  - {name: train-10, pods: 4}
  - {name: train-11, pods: 4}
  - {name: train-12, pods: 4}
  - {name: train-13, pods: 4}
  - {name: train-14, pods: 4}
  - {name: train-15, pods: 4}
  - {name: train-16, pods: 4}
  - {name: train-17, pods: 4}
  - {name: train-18, pods: 4}
  - {name: train-19, pods: 4}
  - {name: train-20, pods: 4}
  - {name: train-21, pods: 4}
  - {name: train-22, pods: 4}
  - {name: train-23, pods: 4}
  - {name: train-24, pods: 4}
  - {name: tune-01}
  - {name: tune-02}
  - {name: tune-03}
  - {name: tune-04}
  - {name: tune-05}
  - {name: tune-06}
  - {name: tune-07}
  - {name: tune-08}
  - {name: tune-09}
  - {name: tune-10}
  - {name: tune-11}
  - {name: tune-12}
  - {name: tune-13}
  - {name: tune-14}
  - {name: tune-15}
  - {name: tune-16}
  - {name: tune-17}
  - {name: tune-18}
  - {name: tune-19}
  - {name: tune-20}
  - {name: tune-21}
  - {name: tune-22}
  - {name: tune-23}
  - {name: tune-24}
  - {name: tune-25}
  - {name: tune-26}
  - {name: tune-27}
  - {name: tune-28}
  - {name: tune-29}
  - {name: tune-30}
  - {name: tune-31}
  - {name: tune-32}
  - {name: tune-33}
  - {name: tune-34}
  - {name: tune-35}
  - {name: tune-36}
  - {name: tune-37}
  - {name: tune-38}
  - {name: tune-39}
  - {name: tune-40}
  - {name: tune-41}
  - {name: tune-42}
  - {name: tune-43}
  - {name: tune-44}
  - {name: tune-45}
  - {name: tune-46}
  - {name: tune-47}
  - {name: tune-48}
  - {name: tune-49}
  - {name: tune-50}
  - {name: tune-51}
  - {name: tune-52}
  - {name: tune-53}
  - {name: tune-54}
  - {name: tune-55}
  - {name: tune-56}
  - {name: tune-57}
  - {name: tune-58}
  - {name: tune-59}
  - {name: tune-60}
  - {name: tune-61}
  - {name: tune-62}
  - {name: tune-63}
  - {name: tune-64}
  - {name: tune-65}
  - {name: tune-66}
  - {name: tune-67}
  - {name: tune-68}
  - {name: tune-69}
  - {name: tune-70}
  - {name: tune-71}
  - {name: tune-72}
compare:
  topologyRequests.all: [required, preferred]
