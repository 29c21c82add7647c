# `train` reclaims its team's GPUs from two borrowers. `quick` leaves at once and `slow` takes five
# minutes. Meanwhile `quick` is back in the queue and fits in what it just freed. `train` must borrow
# CPUs, so it has no better claim: `quick` is admitted, and preempted again.
#
# Cure: --set kueue.featureGates.PrioritizePreemptorWorkloads=true
version: 1
description: A victim wins its quota back while the preemptor waits for a slower one.
kueue:
  fairSharing: {preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]}
manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: default}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: research}, spec: {clusterQueue: research}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: analytics}, spec: {clusterQueue: analytics}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: research}
    spec:
      cohortName: lab
      namespaceSelector: {}
      preemption: {reclaimWithinCohort: Any}
      resourceGroups:
      - coveredResources: [cpu, nvidia.com/gpu]
        flavors: [{name: default, resources: [{name: cpu, nominalQuota: 0}, {name: nvidia.com/gpu, nominalQuota: 8}]}]
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: analytics}
    spec:
      cohortName: lab
      namespaceSelector: {}
      resourceGroups:
      - coveredResources: [cpu, nvidia.com/gpu]
        flavors: [{name: default, resources: [{name: cpu, nominalQuota: 64}, {name: nvidia.com/gpu, nominalQuota: 0}]}]
workloads:
  - {name: quick, queue: analytics, priority: 10, requests: {nvidia.com/gpu: 4}, runtime: 20m}
  - {name: slow, queue: analytics, priority: 10, requests: {nvidia.com/gpu: 4}, runtime: 20m, quotaRelease: 5m}
  - {name: train, submit: 5m, queue: research, requests: {cpu: 32, nvidia.com/gpu: 8}, runtime: 15m}
