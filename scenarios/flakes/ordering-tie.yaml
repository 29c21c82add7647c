# Threads: kueue#689, kueue#1542. ordering-spaced.yaml without its sleeps. Fails on most seeds.
# Known: creation times are stored in whole seconds, which is why the test sleeps.
# Assumed: a creation takes 10 ms, and ties fall by UID, as they do in 0.19.
version: 1
description: Three workloads created within one second tie, and run in the order of their UIDs.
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
  - {name: prod2, submit: 10ms}
  - {name: prod3, submit: 20ms}
events:
  # Nothing is admitted until the LocalQueue exists.
  - after: prod3.Created
    apply: {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: main}}
expect:
  - {order: [prod1.Admitted, prod1.Evicted, prod2.Admitted, prod3.Admitted, "prod1.Admitted#2"]}
