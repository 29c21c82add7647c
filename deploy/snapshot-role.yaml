# All that `kueue-sim snapshot` needs. Bind it with:
#   kubectl create clusterrolebinding kueue-sim-snapshot --clusterrole kueue-sim-snapshot --user NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-sim-snapshot
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources:
      - admissionchecks
      - clusterqueues
      - cohorts
      - localqueues
      - multikueueclusters
      - multikueueconfigs
      - provisioningrequestconfigs
      - resourceflavors
      - topologies
      - workloadpriorityclasses
    verbs: [list]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceclaimtemplates, resourceslices]
    verbs: [list]
  - apiGroups: [""]
    resources: [limitranges, namespaces, nodes]
    verbs: [list]
  # Kueue's Configuration. Under Helm the name begins with that of the release.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kueue-manager-config]
    verbs: [list]
  # These two let the account read every pod's environment. Leave them out, and the snapshot warns of what it lacks.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list]
