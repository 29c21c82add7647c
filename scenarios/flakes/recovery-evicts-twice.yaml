# Thread: kueue#5106, fixed by kueue#8109. Fails on some seeds, and on none with --variant fixed.
# Known: the Configuration, the steps and the race. The workload is admitted again while its PodsReady
#   condition still says WaitForRecovery, so it times out at once, and that passes the limit of 1.
# Assumed: 2 s for the pod to start, the test's 250 ms poll, and 10 s until the Job would replace the pod.
version: 1
description: A workload whose pod fails is evicted by a tiny recovery timeout, is requeued, and starts again.
kueue:
  waitForPodsReady:
    timeout: 5m
    recoveryTimeout: 10ms
    blockAdmission: true
    requeuingStrategy: {timestamp: Eviction, backoffBaseSeconds: 1, backoffLimitCount: 1}
manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: default}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: main}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: main}
    spec:
      namespaceSelector: {}
      resourceGroups:
        - coveredResources: [cpu]
          flavors: [{name: default, resources: [{name: cpu, nominalQuota: 10}]}]
workloads:
  - {name: job, requests: {cpu: 2}, startup: 2s}
events:
  - {waitFor: {workload: job, is: PodsReady}, delay: 250ms, disrupt: job, for: 10s}
expect:
  - {event: job.Evicted, reason: PodsReadyTimeout, requeueCount: 1}
  - {eventually: {workload: job, is: PodsReady}, after: job.QuotaReleased, within: 45s}
variants:
  # The fix allows a second eviction.
  fixed:
    kueue.waitForPodsReady.requeuingStrategy.backoffLimitCount: 2
