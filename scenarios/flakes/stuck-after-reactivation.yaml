# No thread: recorded on Kueue 0.19.2 (tests/recordings/lifecycle/limit-then-reactivate).
# Fails; passes with --set quirks.stuckAfterAutomaticDeactivation=false.
# Known: on reactivation the controller requeues only if the eviction reason was exactly Deactivated.
# Assumed: that requeuing is what Kueue means to do.
version: 1
description: A workload that the limit deactivated stays pending for good after it is reactivated.
kueue:
  waitForPodsReady:
    timeout: 8s
    requeuingStrategy: {backoffLimitCount: 0}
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
workloads:
  - {name: a, queue: main, requests: {cpu: 1}, startup: [never, 1s], runtime: 5s}
events:
  - {after: a.QuotaReleased, delay: 5s, reactivate: a}
expect:
  - {event: "a.Admitted#2", after: a.Reactivated, within: 30s}
