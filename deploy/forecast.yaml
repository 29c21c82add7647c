# Every ten minutes, takes a snapshot of the cluster and writes its forecast to a volume. It changes nothing in the cluster.
# Apply it with snapshot-role.yaml, which has the role. docs/reference/for-programs.md has the steps.
apiVersion: v1
kind: Namespace
metadata:
  name: kueue-sim
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kueue-sim-forecast
  namespace: kueue-sim
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kueue-sim-forecast
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kueue-sim-snapshot}
subjects:
  - {kind: ServiceAccount, name: kueue-sim-forecast, namespace: kueue-sim}
---
# Each snapshot adds to the history on this volume, from which the forecast draws its run times.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: kueue-sim-forecast
  namespace: kueue-sim
spec:
  accessModes: [ReadWriteMany]   # so that an exporter can read it; add a storageClassName if the default cannot share
  resources:
    requests: {storage: 5Gi}
---
# It names no queue, so that a full cluster does not hold up its own forecast.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: kueue-sim-forecast
  namespace: kueue-sim
spec:
  schedule: "*/10 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0   # the next one comes soon, and the last forecast stays until then
      activeDeadlineSeconds: 1800
      template:
        spec:
          restartPolicy: Never
          serviceAccountName: kueue-sim-forecast
          securityContext:
            runAsNonRoot: true
            fsGroup: 65532
            seccompProfile: {type: RuntimeDefault}
          initContainers:
            - name: snapshot
              image: kueue-sim-kubectl:0.2.0
              workingDir: /work
              command: [kueue-sim]
              args: [snapshot, data/cluster]
              env:
                - {name: HOME, value: /tmp}   # for kubectl's cache
              resources:
                requests: {cpu: 500m, memory: 2Gi}
                limits: {memory: 2Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: data, mountPath: /work/data}
                - {name: tmp, mountPath: /tmp}
          containers:
            - name: forecast
              image: kueue-sim-kubectl:0.2.0
              workingDir: /work
              command: [kueue-sim]
              args:
                - forecast
                - data/cluster/scenario.yaml
                - --jobs=2   # the CPUs requested below
                - --out=data/forecast
              resources:
                requests: {cpu: "2", memory: 2Gi}
                limits: {memory: 2Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: data, mountPath: /work/data}
          volumes:
            - name: data
              persistentVolumeClaim: {claimName: kueue-sim-forecast}
            - name: tmp
              emptyDir: {}
