version: 1
description: Jobs that claim GPUs. Kueue counts the quota, and kube-scheduler gives out the devices.
until: 1h
kueue:
  resources:
    deviceClassMappings: [{name: gpus, deviceClassNames: [gpu.example.com]}]
manifests:
  - {kind: ResourceFlavor, metadata: {name: default}}
  - {kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: main}}
  - kind: ClusterQueue
    metadata: {name: main}
    spec:
      namespaceSelector: {}
      resourceGroups:
        - coveredResources: [gpus]
          flavors: [{name: default, resources: [{name: gpus, nominalQuota: 4}]}]
  - kind: DeviceClass
    metadata: {name: gpu.example.com}
    spec:
      selectors: [{cel: {expression: device.driver == 'gpu.example.com'}}]
  - kind: ResourceSlice
    metadata: {name: gpu-0}
    spec: {driver: gpu.example.com, nodeName: gpu-0, devices: [{name: first}, {name: second}]}
  - kind: ResourceClaimTemplate
    metadata: {name: two}
    spec:
      spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.example.com, count: 2}}]}}
nodes:
  - {name: gpu, count: 2}
defaults:
  runtime: 10m
  resourceClaims: [{resourceClaimTemplateName: two}]
workloads:
  - {name: first, pods: 2}
  - {name: second, submit: 1m}
