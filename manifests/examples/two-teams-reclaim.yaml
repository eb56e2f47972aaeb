# After two-teams.yaml: Speech wants its eight CPUs, and reclaims them.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: speech
spec:
  replicas: 2
  selector:
    matchLabels: {app: speech}
  template:
    metadata:
      labels: {app: speech, berth.dev/queue: speech}
    spec:
      schedulerName: berth
      terminationGracePeriodSeconds: 0
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            requests: {cpu: "4"}
