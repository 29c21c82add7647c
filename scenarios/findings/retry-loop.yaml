# The check answers Retry on every reservation. A Retry has no backoff, so `train` gets its quota and loses it several
# times a second, for ever.
#
# Cure: --set 'checks[capacity]=[{state: Retry, requeueAfter: 5m}, {state: Ready}]'
version: 1
manifests:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: default}}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: capacity}, spec: {controllerName: example.com/capacity}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: main}
    spec:
      namespaceSelector: {}
      admissionChecksStrategy: {admissionChecks: [{name: capacity}]}
      resourceGroups: [{coveredResources: [cpu], flavors: [{name: default, resources: [{name: cpu, nominalQuota: 8}]}]}]
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: main}}
checks:
  capacity: [{state: Retry}]
workloads:
  - {name: train, requests: {cpu: 1}, runtime: 1h}
