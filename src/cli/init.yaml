# Run it:          kueue-sim compare scenario.yaml
# Change a value:  kueue-sim compare scenario.yaml --set timeout=20m
# Ask why:         kueue-sim explain scenario.yaml train-a
version: 1
description: A shared GPU queue through a two-hour stock-out, with one job that can never start.

# Fields of Kueue's Configuration, or the path of your own (bare, in a ConfigMap, or in Helm values).
kueue:
  waitForPodsReady:
    timeout: 10m            # a workload whose pods are not all ready by then is evicted
    requeuingStrategy:
      timestamp: Eviction   # it then queues at the back; with Creation it keeps its place
      backoffLimitCount: 10 # after so many requeues it is deactivated; leave it out for no limit
      backoffBaseSeconds: 60
      backoffMaxSeconds: 600

# Kueue objects, or paths: `manifests: [queues.yaml]`.
manifests:
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ResourceFlavor
    metadata: {name: gpu}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: main}
    spec:
      namespaceSelector: {}
      resourceGroups:
        - coveredResources: [nvidia.com/gpu]
          flavors:
            - name: gpu
              resources: [{name: nvidia.com/gpu, nominalQuota: 32}]
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {name: main}
    spec: {clusterQueue: main}

# Leave the nodes out, and pods always find room.
nodes:
  - {name: gpu, count: 4, allocatable: {nvidia.com/gpu: 8}}

# For the workloads that leave these out.
defaults:
  requests: {nvidia.com/gpu: 8}                  # of each pod
  startup: {lognormal: {median: 1m, p95: 4m}}    # from placement to ready, drawn for each pod

# To replay your own history, put `trace: jobs.csv` in place of this list.
workloads:
  - {name: warm-up, submit: 0, pods: 4, runtime: 50m}
  - {name: train-a, submit: 10m, pods: 4, runtime: 2h}
  - {name: bad-image, submit: 15m, pods: 2, runtime: 1h, startup: never}
  - {name: train-b, submit: 20m, pods: 4, runtime: 90m}
  - {name: tune-a, submit: 40m, pods: 2, runtime: 45m}
  - {name: tune-b, submit: 1h, pods: 2, runtime: 45m}
  - {name: eval-a, submit: 90m, pods: 1, runtime: 20m}
  - {name: eval-b, submit: 2h, pods: 1, runtime: 20m}
  - {name: train-c, submit: 150m, pods: 4, runtime: 1h}
  - {name: eval-c, submit: 3h, pods: 1, runtime: 20m}

# Others include scale, loseNode, failStarts, deactivate, setPriority and apply.
events:
  - {at: 45m, stockout: gpu, for: 2h}   # quota is free, but no new pod gets a node

# `compare` runs every combination, after the scenario as written.
compare:
  timestamp: [Eviction, Creation]
  backoffLimitCount: [2, 10]
