# A warm pool: two pods that keep room, and a pulled image, ready for this namespace's notebooks.
# A notebook takes one pod's place, and the Deployment then makes another.
#
#   kubectl apply -f warm-pool.yaml
#   kubectl scale deployment notebook --replicas=1
apiVersion: apps/v1
kind: Deployment
metadata:
  name: warm-pool
  namespace: default
spec:
  replicas: 2
  selector:
    matchLabels: {app: warm-pool}
  template:
    metadata:
      labels:
        app: warm-pool
        berth.dev/operating-mode: Reservation
      annotations:
        berth.dev/reservation-owners: |
          [{"object": {"namespace": "default"}, "labelSelector": {"matchLabels": {"app": "notebook"}}}]
    spec:
      schedulerName: berth
      # The notebook waits for this pod to be gone.
      terminationGracePeriodSeconds: 0
      containers:
        - name: warm
          image: python:3.13-slim
          command: [sleep, infinity]
          resources:
            requests: {cpu: "4", memory: 8Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: notebook
  namespace: default
spec:
  replicas: 0
  selector:
    matchLabels: {app: notebook}
  template:
    metadata:
      labels: {app: notebook}
    spec:
      schedulerName: berth
      containers:
        - name: notebook
          image: python:3.13-slim
          command: [sleep, infinity]
          resources:
            requests: {cpu: "4", memory: 8Gi}
