# The pods of `broken` never become ready. The workers would give up after two retries, but each timeout deletes the
# copy that holds the count, so the manager sends the job again for ever.
#
# Cure: --set timeout=5m --set backoffLimitCount=2
version: 1
manifests: [../queues/manager.yaml]
workers:
  - {name: east, manifests: [../queues/worker.yaml], kueue: {waitForPodsReady: {timeout: 10m, requeuingStrategy: {backoffLimitCount: 2}}}}
  - {name: west, manifests: [../queues/worker.yaml], kueue: {waitForPodsReady: {timeout: 10m, requeuingStrategy: {backoffLimitCount: 2}}}}
defaults: {requests: {nvidia.com/gpu: 8}}
until: 3h
workloads:
  - {name: broken, runtime: 1h, startup: never}
