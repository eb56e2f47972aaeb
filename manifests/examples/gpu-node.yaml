# For `berth sandbox --dra-alpha` only: a node with one GPU of 40 GiB that claims can share.
apiVersion: v1
kind: Node
metadata:
  name: workstation
  annotations:
    sandbox.berth.dev/gpus: "1"
    sandbox.berth.dev/gpu-mode: shareable
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
