version: 1
description: A spreadsheet's export, read through a mapping.
trace:
  path: export.csv
  columns:
    name: Job
    submit: Submitted
    runtime: {column: Minutes, unit: m}
    queue: {column: Account, map: {ml-01: research, ml-02: research}, default: product}
    nvidia.com/gpu: GPUs
    memory: {column: RAM, unit: Gi}
  podSize: {nvidia.com/gpu: 8}
