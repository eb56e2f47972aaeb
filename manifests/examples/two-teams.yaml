# Two teams deserve four H100s and four A100s each. Vision asks for sixteen GPUs of any model, and
# borrows what Speech leaves idle.
apiVersion: berth.dev/v1alpha1
kind: Flavor
metadata:
  name: h100
spec:
  nodeLabels: {nvidia.com/gpu.product: H100}
---
apiVersion: berth.dev/v1alpha1
kind: Flavor
metadata:
  name: a100
spec:
  nodeLabels: {nvidia.com/gpu.product: A100}
---
apiVersion: berth.dev/v1alpha1
kind: Queue
metadata:
  name: vision
spec:
  flavors:
    - name: h100
      deserved: {nvidia.com/gpu: "4"}
    - name: a100
      deserved: {nvidia.com/gpu: "4"}
---
apiVersion: berth.dev/v1alpha1
kind: Queue
metadata:
  name: speech
spec:
  flavors:
    - name: h100
      deserved: {nvidia.com/gpu: "4"}
    - name: a100
      deserved: {nvidia.com/gpu: "4"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: vision
spec:
  replicas: 8
  selector:
    matchLabels: {app: vision}
  template:
    metadata:
      labels: {app: vision, berth.dev/queue: vision}
    spec:
      schedulerName: berth
      terminationGracePeriodSeconds: 2
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            limits: {nvidia.com/gpu: "2"}
