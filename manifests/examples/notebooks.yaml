# Four notebooks with 10 GiB of GPU memory each, which Berth packs on one GPU.
# In `berth sandbox --dra-alpha`, apply gpu-node.yaml first.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: gpu-share
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly:
            deviceClassName: gpu.nvidia.com
            capacity:
              requests: {memory: 10Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: notebook
spec:
  replicas: 4
  selector:
    matchLabels: {app: notebook}
  template:
    metadata:
      labels: {app: notebook}
    spec:
      schedulerName: berth
      terminationGracePeriodSeconds: 1
      resourceClaims:
        - {name: gpu, resourceClaimTemplateName: gpu-share}
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            claims: [{name: gpu}]
