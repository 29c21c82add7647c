version: 1
description: A made-up cluster, in the form that a snapshot has. Two teams share 32 GPUs, and one has borrowed the other's half.
manifests: [cluster.yaml]
trace: history
