# Threads: kueue#689, kueue#1542. ordering-spaced.yaml without its sleeps. Fails on most seeds.
# Known: creation times are stored in whole seconds, which is why the test sleeps.
# Assumed: each is created as soon as the one before exists, and ties fall by UID, as they do in 0.19.
version: 1
description: Three workloads created within one second tie, and run in the order of their UIDs.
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
  - {name: prod2, submitAfter: prod1.Created}
  - {name: prod3, submitAfter: prod2.Created}
events:
  # Nothing is admitted until the LocalQueue exists.
  - after: prod3.Created
    apply: {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: main}}
  - {after: prod2.QuotaReserved, delay: 250ms, finish: prod2}
  - {after: prod3.QuotaReserved, delay: 250ms, finish: prod3}
expect:
  - {order: [prod1.Admitted, prod1.Evicted, prod2.Admitted, prod3.Admitted, "prod1.Admitted#2"]}
