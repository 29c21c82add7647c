version: 1
description: Jobs wait on the manager and on two workers of unlike size, and a worker's own job preempts a copy.
defaults: {queue: main, startup: 7s, checkpoint: 10s}
manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: MultiKueueConfig, metadata: {name: fleet}, spec: {clusters: [east, west]}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: AdmissionCheck
    metadata: {name: fleet}
    spec: {controllerName: kueue.x-k8s.io/multikueue, parameters: {apiGroup: kueue.x-k8s.io, kind: MultiKueueConfig, name: fleet}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: any}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: main}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: main}
    spec:
      namespaceSelector: {}
      resourceGroups: [{coveredResources: [cpu], flavors: [{name: any, resources: [{name: cpu, nominalQuota: 18}]}]}]
      admissionChecksStrategy: {admissionChecks: [{name: fleet}]}
workers:
  - name: east
    manifests:
      - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: small}}
      - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: east}}
      - apiVersion: kueue.x-k8s.io/v1beta2
        kind: ClusterQueue
        metadata: {name: east}
        spec:
          namespaceSelector: {}
          resourceGroups: [{coveredResources: [cpu], flavors: [{name: small, resources: [{name: cpu, nominalQuota: 4}]}]}]
  - name: west
    manifests:
      - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: large}}
      - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: west}}
      - apiVersion: kueue.x-k8s.io/v1beta2
        kind: ClusterQueue
        metadata: {name: west}
        spec:
          namespaceSelector: {}
          preemption: {withinClusterQueue: LowerPriority}
          resourceGroups: [{coveredResources: [cpu], flavors: [{name: large, resources: [{name: cpu, nominalQuota: 6}]}]}]
workloads:
  - {name: a, submit: 0s, requests: {cpu: 6}, runtime: 400s}
  - {name: b, submit: 10s, requests: {cpu: 4}, runtime: 100s}
  - {name: c, submit: 20s, requests: {cpu: 4}, runtime: 700s}
  - {name: d, submit: 30s, requests: {cpu: 5}, runtime: 50s}
  - {name: own, submit: 62s, requests: {cpu: 6}, runtime: 90s, priority: 9, cluster: west}
