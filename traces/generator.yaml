# In the form of the generator files of Kueue's scheduler benchmark.
cohorts:
  - className: org
    count: 1
    queuesSets:
      - className: team
        count: 2
        nominalQuota: 8
        borrowingLimit: 8
        reclaimWithinCohort: Any
        withinClusterQueue: LowerPriority
        workloadsSets:
          - count: 6
            creationIntervalMs: 2000
            workloads:
              - {className: short, runtimeMs: 9000, priority: 10, request: 2}
          - count: 2
            creationIntervalMs: 5000
            workloads:
              - {className: urgent, runtimeMs: 3000, priority: 100, request: 8}
