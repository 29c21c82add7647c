# Thread: kueue#1542. The test of Creation ordering, as it was before backoff existed.
# Passes with the usual delays; fails on the few seeds where the requeue of wl-1 is very slow.
# Known: one slot, a timeout of 3 s, and a second's sleep between creations.
# Assumed: a backoff base of 0 stands for no backoff, since no release has Creation without it.
version: 1
description: Under Creation ordering, a workload that timed out is admitted again while the next stays pending.
until: 30s
kueue:
  waitForPodsReady:
    timeout: 3s
    requeuingStrategy: {timestamp: Creation, backoffBaseSeconds: 0}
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
          flavors: [{name: default, resources: [{name: cpu, nominalQuota: 1}]}]
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: main}}
defaults: {queue: main, requests: {cpu: 1}}
workloads:
  - {name: wl-1, submit: 0s, startup: [never, 0s]}
  - {name: wl-2, submitAfter: wl-1.Created, submit: 1s}
expect:
  - {order: [wl-1.Admitted, wl-1.Evicted, "wl-1.Admitted#2"]}
  - {never: wl-2.QuotaReserved, for: 10s}
