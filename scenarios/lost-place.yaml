# kueue-sim compare scenarios/lost-place.yaml
#
# Kueue does not know that spot has no nodes. It admits the head of the queue there, the pods never
# start, and the job is evicted. Under Eviction it goes to the back, so who gets the reserved GPUs is
# a lottery that some lose again and again. Under Creation they go to the oldest job.
version: 1
description: Spot GPUs are out of stock for six hours, while a backlog waits for the reserved ones.
kueue:
  waitForPodsReady:
    timeout: 10m
    requeuingStrategy:
      timestamp: Eviction
      backoffMaxSeconds: 120   # A job in backoff is out of the queue under either ordering.
manifests: [queues/two-flavors.yaml]
trace: ../traces/lost-place.csv
defaults:
  startup: {lognormal: {median: 1m, p95: 3m}}
events:
  - {at: 30m, stockout: spot, for: 6h}
compare: {timestamp: [Eviction, Creation]}
