# Names that would run as markup, in each place where a report shows a user's text.
version: 1
description: <img src=x onerror=alert(2)> {data} <!--<script>
kueue:
  waitForPodsReady: {timeout: 10m, blockAdmission: true, requeuingStrategy: {backoffLimitCount: 1}}
manifests:
  - ../../scenarios/queues/one-flavor.yaml
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: batch}, spec: {clusterQueue: cpus}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: cpus}
    spec:
      namespaceSelector: {}
      resourceGroups: [{coveredResources: [cpu], flavors: [{name: default, resources: [{name: cpu, nominalQuota: 8}]}]}]
defaults: {runtime: 20m, startup: 1m}
workloads:
  - {name: <script>alert(1)</script>, queue: training, requests: {nvidia.com/gpu: 8}, startup: never}
  - {name: train, submit: 1m, queue: training, requests: {nvidia.com/gpu: 8}}
  - {name: index, submit: 2m, queue: batch, requests: {cpu: 4}}
events:
  - {at: 5m, stockout: default, for: 10m}
variants:
  </script><script>alert(3)</script>: {blockAdmission: false}
