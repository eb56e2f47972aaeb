# Two equals take turns on one node's GPUs, 20 seconds each. See docs/time.md.
# Made for `berth sandbox`, whose node-3 has 8 GPUs.
apiVersion: berth.dev/v1alpha1
kind: Queue
metadata:
  name: turns
spec:
  maxRuntime: 20s
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ada
spec:
  selector:
    matchLabels: {app: ada}
  template:
    metadata:
      labels: {app: ada, berth.dev/queue: turns}
    spec:
      schedulerName: berth
      terminationGracePeriodSeconds: 1
      nodeSelector: {kubernetes.io/hostname: node-3}
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            limits: {nvidia.com/gpu: 8}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: bob
spec:
  selector:
    matchLabels: {app: bob}
  template:
    metadata:
      labels: {app: bob, berth.dev/queue: turns}
    spec:
      schedulerName: berth
      terminationGracePeriodSeconds: 1
      nodeSelector: {kubernetes.io/hostname: node-3}
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            limits: {nvidia.com/gpu: 8}
