# After two-teams.yaml: Speech wants its four H100s, and reclaims them. Vision keeps the A100s.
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
      nodeSelector: {nvidia.com/gpu.product: H100}
      terminationGracePeriodSeconds: 0
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            limits: {nvidia.com/gpu: "2"}
