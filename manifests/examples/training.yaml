# After notebooks.yaml: a pod of higher priority needs half of the GPU, and evicts two notebooks.
# Without `capacity` it would take the whole GPU, and evict all four.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: training
value: 1000
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  name: training
spec:
  devices:
    requests:
      - name: gpu
        exactly:
          deviceClassName: gpu.nvidia.com
          capacity:
            requests: {memory: 20Gi}
---
apiVersion: v1
kind: Pod
metadata:
  name: training
spec:
  schedulerName: berth
  priorityClassName: training
  terminationGracePeriodSeconds: 1
  resourceClaims:
    - {name: gpu, resourceClaimName: training}
  containers:
    - name: main
      image: registry.k8s.io/pause:3.10
      resources:
        claims: [{name: gpu}]
