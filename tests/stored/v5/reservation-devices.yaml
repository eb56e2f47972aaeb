# The Reservation room holds 30 GiB of a GPU, and admin access to it.
# captured: 2026-12-29T10:58:26Z
apiVersion: v1
kind: Node
metadata:
  name: n1
  uid: 947c9567-45c3-4a70-89c1-e3bc9d4691d2
  resourceVersion: '314'
  creationTimestamp: '2026-12-29T10:58:26Z'
  labels:
    kubernetes.io/hostname: n1
spec: {}
status:
  capacity:
    cpu: '4'
    memory: 16Gi
    pods: '110'
  allocatable:
    cpu: '4'
    memory: 16Gi
    pods: '110'
  conditions:
  - type: Ready
    status: 'True'
    lastHeartbeatTime: null
    lastTransitionTime: null
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    machineID: ''
    systemUUID: ''
    bootID: ''
    kernelVersion: ''
    osImage: ''
    containerRuntimeVersion: ''
    kubeletVersion: ''
    kubeProxyVersion: ''
    operatingSystem: ''
    architecture: ''
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: gpu.nvidia.com
  uid: f5d2db57-d1e1-42e1-9edb-b970e3c47093
  resourceVersion: '315'
  generation: 1
  creationTimestamp: '2026-12-29T10:58:26Z'
spec:
  selectors:
  - cel:
      expression: device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'gpu'
  extendedResourceName: nvidia.com/gpu
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: n1-gpu.nvidia.com
  uid: 150f517a-8edd-4c71-90d6-6a32684d7884
  resourceVersion: '316'
  generation: 1
  creationTimestamp: '2026-12-29T10:58:26Z'
spec:
  driver: gpu.nvidia.com
  pool:
    name: n1
    generation: 1
    resourceSliceCount: 1
  nodeName: n1
  devices:
  - name: gpu-0
    attributes:
      architecture:
        string: Ampere
      brand:
        string: Nvidia
      cudaComputeCapability:
        version: 8.0.0
      cudaDriverVersion:
        version: 13.0.0
      driverVersion:
        version: 580.126.20
      productName:
        string: NVIDIA A100-PCIE-40GB
      type:
        string: gpu
      uuid:
        string: GPU-0
    capacity:
      memory:
        value: 40Gi
    allowMultipleAllocations: true
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: most
  namespace: default
  uid: d0d671a9-4e12-49d0-a082-e68793a4d73f
  resourceVersion: '317'
  creationTimestamp: '2026-12-29T10:58:26Z'
spec:
  metadata: {}
  spec:
    devices:
      requests:
      - name: gpu
        exactly:
          deviceClassName: gpu.nvidia.com
          allocationMode: ExactCount
          count: 1
          capacity:
            requests:
              memory: 30Gi
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: watch
  namespace: default
  uid: ae43e641-691e-4704-8e56-2ecd013d032f
  resourceVersion: '318'
  creationTimestamp: '2026-12-29T10:58:26Z'
spec:
  metadata: {}
  spec:
    devices:
      requests:
      - name: gpu
        exactly:
          deviceClassName: gpu.nvidia.com
          allocationMode: ExactCount
          count: 1
          adminAccess: true
---
apiVersion: berth.dev/v1alpha1
kind: Reservation
metadata:
  creationTimestamp: '2026-12-29T10:58:26Z'
  generation: 1
  name: room
  resourceVersion: '321'
  uid: 01787835-094d-4c7a-a270-d8495d1b2cee
spec:
  allocateOnce: true
  owners:
  - labelSelector:
      matchLabels:
        owner: room
  template:
    metadata: {}
    spec:
      containers:
      - image: pause
        name: main
        resources:
          claims:
          - name: most
          - name: watch
      resourceClaims:
      - name: most
        resourceClaimTemplateName: most
      - name: watch
        resourceClaimTemplateName: watch
      schedulerName: berth
status:
  allocatable:
    deviceclass.resource.kubernetes.io/gpu.nvidia.com: 750m
    nvidia.com/gpu: 750m
  conditions:
  - lastProbeTime: '2026-12-29T10:58:26Z'
    lastTransitionTime: '2026-12-29T10:58:26Z'
    message: ''
    reason: Scheduled
    status: 'True'
    type: Scheduled
  - lastProbeTime: '2026-12-29T10:58:26Z'
    lastTransitionTime: '2026-12-29T10:58:26Z'
    message: ''
    reason: Available
    status: 'True'
    type: Ready
  devices:
  - consumedCapacity:
      gpu.nvidia.com/memory: 30Gi
    device: gpu-0
    driver: gpu.nvidia.com
    pool: n1
    shared: true
  - adminAccess: true
    consumedCapacity:
      gpu.nvidia.com/memory: 40Gi
    device: gpu-0
    driver: gpu.nvidia.com
    pool: n1
    shared: true
  nodeName: n1
  phase: Available
