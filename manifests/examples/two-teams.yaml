# Two teams deserve eight CPUs each. Vision asks for sixteen, and borrows what Speech leaves idle.
apiVersion: berth.dev/v1alpha1
kind: Queue
metadata:
  name: vision
spec:
  deserved: {cpu: "8"}
---
apiVersion: berth.dev/v1alpha1
kind: Queue
metadata:
  name: speech
spec:
  deserved: {cpu: "8"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: vision
spec:
  replicas: 4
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
            requests: {cpu: "4"}
