# One comparison in four shards, queued by Kueue, and their merge. docs/guides/cluster-sweeps.md has the steps.
# It reads scenario.yaml from the ConfigMap kueue-sim-input, which you create.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: kueue-sim-sweep
spec:
  accessModes: [ReadWriteMany]   # add a storageClassName if the default class cannot share a volume
  resources:
    requests: {storage: 5Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: kueue-sim-sweep
  labels:
    kueue.x-k8s.io/queue-name: user-queue   # your LocalQueue
spec:
  suspend: true    # until Kueue admits it
  completionMode: Indexed
  completions: 4   # the N of --shard I/N below
  parallelism: 4   # Kueue reserves quota for so many pods
  backoffLimit: 6
  podFailurePolicy:
    rules:
      # A drained node is no fault of the sweep's.
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
      # Bad input would fail the same way again.
      - action: FailJob
        onExitCodes: {operator: In, values: [2]}
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: shard
          image: kueue-sim:0.2.0
          workingDir: /work
          command: [kueue-sim]
          args:
            - compare
            - input/scenario.yaml
            - --seeds=100
            - --shard=$(JOB_COMPLETION_INDEX)/4
            - --jobs=2   # the CPUs requested below
            - --out=sweep/shards
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: input, mountPath: /work/input, readOnly: true}
            - {name: sweep, mountPath: /work/sweep}
      volumes:
        - name: input
          configMap: {name: kueue-sim-input}
        - name: sweep
          persistentVolumeClaim: {claimName: kueue-sim-sweep}
---
# Ready once the shards are merged. It names no queue: admitted first, it could hold quota that they need.
apiVersion: v1
kind: Pod
metadata:
  name: kueue-sim-merge
spec:
  terminationGracePeriodSeconds: 1
  automountServiceAccountToken: false
  securityContext:
    runAsNonRoot: true
    fsGroup: 65532
    seccompProfile: {type: RuntimeDefault}
  initContainers:
    - name: merge
      image: kueue-sim:0.2.0
      workingDir: /work
      # A shard appears whole or not at all, and merge refuses to start without every one.
      command: [/bin/sh, -ec]
      args: ["until kueue-sim merge sweep/shards --out=sweep/results; do sleep 30; done"]
      resources:
        requests: {cpu: 100m, memory: 1Gi}
        limits: {memory: 1Gi}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: sweep, mountPath: /work/sweep}
  containers:
    # kubectl cp needs a running container.
    - name: results
      image: kueue-sim:0.2.0
      workingDir: /work
      command: [sleep, infinity]
      resources:
        requests: {cpu: 10m, memory: 64Mi}
        limits: {memory: 64Mi}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: sweep, mountPath: /work/sweep, readOnly: true}
  volumes:
    - name: sweep
      persistentVolumeClaim: {claimName: kueue-sim-sweep}
