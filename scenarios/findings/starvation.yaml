# Under BestEffortFIFO a job that does not fit is passed over. Some small job is always running,
# so the big one never finds all 32 GPUs free.
#
# Cure: --set ClusterQueue/gpus.spec.queueingStrategy=StrictFIFO
version: 1
description: A job that needs the whole quota starves behind a trickle of small ones.
manifests: [../queues/one-flavor.yaml]
trace: ../../traces/starvation.csv
