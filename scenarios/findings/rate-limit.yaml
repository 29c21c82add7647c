# Each job costs Kueue about twelve requests, so forty short jobs take it longer than they run.
#
# Cure: --set qps=300
version: 1
description: Short jobs wait for Kueue's own rate limit while the quota stands free.
kueue:
  clientConnection: {qps: 5, burst: 10}
manifests: [../queues/one-flavor.yaml]
defaults: {requests: {nvidia.com/gpu: 1}, runtime: 10s}
workloads:
  - {name: job-01}
  - {name: job-02}
  - {name: job-03}
  - {name: job-04}
  - {name: job-05}
  - {name: job-06}
  - {name: job-07}
  - {name: job-08}
  - {name: job-09}
  - {name: job-10}
  - {name: job-11}
  - {name: job-12}
  - {name: job-13}
  - {name: job-14}
  - {name: job-15}
  - {name: job-16}
  - {name: job-17}
  - {name: job-18}
  - {name: job-19}
  - {name: job-20}
  - {name: job-21}
  - {name: job-22}
  - {name: job-23}
  - {name: job-24}
  - {name: job-25}
  - {name: job-26}
  - {name: job-27}
  - {name: job-28}
  - {name: job-29}
  - {name: job-30}
  - {name: job-31}
  - {name: job-32}
  - {name: job-33}
  - {name: job-34}
  - {name: job-35}
  - {name: job-36}
  - {name: job-37}
  - {name: job-38}
  - {name: job-39}
  - {name: job-40}
