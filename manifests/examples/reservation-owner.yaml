# An owner of reservation.yaml.
apiVersion: v1
kind: Pod
metadata:
  name: release
  labels: {job: release}
spec:
  schedulerName: berth
  terminationGracePeriodSeconds: 0
  containers:
    - name: main
      image: registry.k8s.io/pause:3.10
      resources:
        requests: {cpu: "8"}
