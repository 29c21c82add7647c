# Threads: kueue#2174, fixed by kueue#2219. Fails on some seeds; passes with --set release=0.6.3.
# Known: in 0.6.1 and 0.6.2 reactivation queued the workload at once, and the controller cleared
#   the count only while the workload still showed its eviction, which an admission ends.
#   The timeout, the limit and the quota are the test's.
# Assumed: the test's 250 ms poll before it reactivates, and that the scheduler and the controller
#   are equally quick. The real test failed far less often than this one does.
version: 1
description: The scheduler admits a reactivated workload before the controller has cleared its requeue count.
release: "0.6.2"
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
