# The five targets of w09 let go of their quota over 0.34 s, and w09 was admitted once the first two had.
# These are the times from Evicted to QuotaReleased of the other three in timeline.csv, less `suspendJob`.
delays:
  - {workload: w05, reaction: podRemoval, occurrence: 1, takes: 446ms}
  - {workload: w07, reaction: podRemoval, occurrence: 1, takes: 530ms}
  - {workload: w06, reaction: podRemoval, occurrence: 1, takes: 514ms}
