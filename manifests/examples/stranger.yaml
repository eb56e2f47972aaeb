# No owner of reservation.yaml, so it cannot have that room.
apiVersion: v1
kind: Pod
metadata:
  name: stranger
spec:
  schedulerName: berth
  terminationGracePeriodSeconds: 0
  containers:
    - name: main
      image: registry.k8s.io/pause:3.10
      resources:
        requests: {cpu: "4"}
