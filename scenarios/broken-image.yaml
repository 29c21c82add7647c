# kueue-sim compare scenarios/broken-image.yaml
#
# The oldest jobs can never start. Under Creation they stay at the head of the queue, and take the
# quota again after every backoff. Under Eviction they go to the back.
version: 1
description: A sweep of four jobs has a broken image, and twelve good jobs arrive behind it.
until: 24h
kueue:
  waitForPodsReady:
    timeout: 30m
    requeuingStrategy: {timestamp: Eviction}
manifests: [queues/one-flavor.yaml]
trace: ../traces/broken-image.csv
defaults:
  startup: 1m
