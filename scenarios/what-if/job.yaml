apiVersion: batch/v1
kind: Job
metadata:
  name: finetune-new
  namespace: speech
  labels: {kueue.x-k8s.io/queue-name: speech}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: main, image: finetune, resources: {limits: {nvidia.com/gpu: 8}}}
