# A real pod that holds its own room for the pods labelled job=notebook.
apiVersion: v1
kind: Pod
metadata:
  name: standby
  labels:
    berth.dev/operating-mode: Reservation
  annotations:
    berth.dev/reservation-owners: '[{"labelSelector": {"matchLabels": {"job": "notebook"}}}]'
spec:
  schedulerName: berth
  terminationGracePeriodSeconds: 0
  containers:
    - name: main
      image: registry.k8s.io/pause:3.10
      resources:
        requests: {cpu: "4"}
