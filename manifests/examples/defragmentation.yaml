# Two small pods are spread over both GPU nodes, and one is moved for a pod that needs a whole node.
# Made for `berth sandbox`. The scheduling gate keeps `large` back until they run;
# docs/defragmentation.md has the command that lifts it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: small
spec:
  replicas: 2
  selector:
    matchLabels: {app: small}
  template:
    metadata:
      labels: {app: small}
      annotations:
        berth.dev/movable: "true"
    spec:
      schedulerName: berth
      terminationGracePeriodSeconds: 20
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            requests: {cpu: "4"}
            limits: {nvidia.com/gpu: 2}
---
apiVersion: v1
kind: Pod
metadata:
  name: large
spec:
  schedulerName: berth
  schedulingGates: [{name: berth.dev/example}]
  terminationGracePeriodSeconds: 1
  containers:
    - name: main
      image: registry.k8s.io/pause:3.10
      resources:
        limits: {nvidia.com/gpu: 8}
