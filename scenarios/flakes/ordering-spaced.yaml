# Threads: kueue#689, kueue#1542. The test of Eviction ordering, with its sleeps. Passes on every seed.
# Known: one workload fits at a time, the timeout is 3 s, there is no backoff yet, and the test
#   sleeps a second between creations. It finishes the second and the third once each has its quota.
# Assumed: the test's 250 ms poll before it does.
version: 1
description: Under Eviction ordering, a workload that timed out goes to the back of its queue.
release: "0.5"
until: 30s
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
defaults: {queue: main, requests: {cpu: 5}, startup: never}
workloads:
  - {name: prod1}
  - {name: prod2, submitAfter: prod1.Created, submit: 1s}
  - {name: prod3, submitAfter: prod2.Created, submit: 1s}
events:
  # Nothing is admitted until the LocalQueue exists.
  - after: prod3.Created
    apply: {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: main}}
  - {after: prod2.QuotaReserved, delay: 250ms, finish: prod2}
  - {after: prod3.QuotaReserved, delay: 250ms, finish: prod3}
expect:
  - {order: [prod1.Admitted, prod1.Evicted, prod2.Admitted, prod3.Admitted, "prod1.Admitted#2"]}
