# Thread: kueue#1838, fixed in 0.6.1. Fails on every seed; passes with --set release=0.6.3.
# Known: 0.6.0 cleared the count in a webhook on the spec update, which cannot write status.
#   The timeout, the limit and the quota are those of the test that came with the fix.
# Assumed: the test's 250 ms poll before it reactivates. The test read the count from the
#   status; here the next timeout shows it.
version: 1
description: A workload that is reactivated keeps its requeue count, and gets one attempt in place of three.
release: "0.6.0"
kueue:
  waitForPodsReady:
    timeout: 3s
    requeuingStrategy: {timestamp: Eviction, backoffLimitCount: 2}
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
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: main}}
workloads:
  - {name: prod, queue: main, requests: {cpu: 2}, startup: never}
events:
  - {after: "prod.QuotaReleased#3", delay: 250ms, reactivate: prod}
expect:
  - {event: "prod.Evicted#2", reason: PodsReadyTimeout, requeueCount: 2}
  - {event: prod.Deactivated, reason: RequeuingLimitExceeded}
  - {event: "prod.Evicted#4", reason: PodsReadyTimeout, requeueCount: 1}
