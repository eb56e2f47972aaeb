# Apply this while the pods of pods.yaml are terminating on a full cluster: it is promised
# their room, and bound when they have gone.
apiVersion: v1
kind: Pod
metadata:
  name: successor
spec:
  schedulerName: berth
  terminationGracePeriodSeconds: 0
  containers:
    - name: main
      image: registry.k8s.io/pause:3.10
      resources:
        requests: {cpu: "8"}
