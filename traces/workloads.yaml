apiVersion: v1
kind: List
items:
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    name: job-finished
    namespace: research
    creationTimestamp: "2025-03-13T09:00:00Z"
    ownerReferences: [{apiVersion: batch/v1, kind: Job, name: finished}]
  spec:
    queueName: main
    priority: 0
    podSets:
    - name: main
      count: 4
      template:
        spec:
          containers:
          - resources: {requests: {cpu: "4"}, limits: {nvidia.com/gpu: "1"}}
  status:
    conditions:
    - {type: Admitted, status: "True", reason: Admitted, lastTransitionTime: "2025-03-13T09:00:01Z"}
    - {type: PodsReady, status: "True", reason: Started, lastTransitionTime: "2025-03-13T09:00:41Z"}
    - {type: Finished, status: "True", reason: Succeeded, lastTransitionTime: "2025-03-13T09:30:41Z"}
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    name: job-retried
    namespace: research
    creationTimestamp: "2025-03-13T09:02:00Z"
    ownerReferences: [{apiVersion: batch/v1, kind: Job, name: retried}]
  spec:
    queueName: main
    priority: 0
    podSets:
    - name: main
      count: 4
      template:
        spec:
          containers:
          - resources: {requests: {cpu: "4"}, limits: {nvidia.com/gpu: "1"}}
  status:
    conditions:
    - {type: Admitted, status: "True", reason: Admitted, lastTransitionTime: "2025-03-13T09:08:02Z"}
    - {type: PodsReady, status: "True", reason: Started, lastTransitionTime: "2025-03-13T09:09:32Z"}
    - {type: Evicted, status: "False", reason: QuotaReserved, lastTransitionTime: "2025-03-13T09:08:02Z"}
    accumulatedPastExecutionTimeSeconds: 300
    schedulingStats:
      evictions: [{reason: PodsReadyTimeout, underlyingCause: WaitForStart, count: 1}]
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    name: job-waiting
    namespace: research
    creationTimestamp: "2025-03-13T09:40:00Z"
    ownerReferences: [{apiVersion: batch/v1, kind: Job, name: waiting}]
  spec:
    queueName: main
    priority: 0
    podSets:
    - name: main
      count: 8
      template:
        spec:
          containers:
          - resources: {requests: {cpu: "4"}, limits: {nvidia.com/gpu: "1"}}
  status:
    conditions:
    - {type: QuotaReserved, status: "False", reason: Pending, lastTransitionTime: "2025-03-13T09:40:00Z"}
    - {type: PodsReady, status: "False", reason: WaitForStart, lastTransitionTime: "2025-03-13T09:40:00Z"}
