# Threads: kueue#689, kueue#1542. The test of Eviction ordering, with its sleeps. Passes on every seed.
# Known: one workload fits at a time, the timeout is 3 s, there is no backoff yet, and the test
#   sleeps a second between creations.
# Assumed: the second and third workloads become ready, where the test finishes them by hand.
version: 1
description: Under Eviction ordering, a workload that timed out goes to the back of its queue.
release: "0.5"
kueue:
  waitForPodsReady: {timeout: 3s}
latency: {podPlacement: 0, podRemoval: 0, jobStatus: 0} # the test has Workloads, and no pods
manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: default}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: main}
    spec:
      namespaceSelector: {}
      resourceGroups:
        - coveredResources: [cpu]
          flavors: [{name: default, resources: [{name: cpu, nominalQuota: 5}]}]
defaults: {queue: main, requests: {cpu: 5}, runtime: 3s}
workloads:
  - {name: prod1, submit: 0s, startup: [never, 0s]}
  - {name: prod2, submit: 1s}
  - {name: prod3, submit: 2s}
events:
  # Nothing is admitted until the LocalQueue exists.
  - after: prod3.Created
    apply: {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: main}}
expect:
  - {order: [prod1.Admitted, prod1.Evicted, prod2.Admitted, prod3.Admitted, "prod1.Admitted#2"]}
