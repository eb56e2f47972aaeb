# The claim of unbound is allocated and reserved, and its Binding was never written.
# captured: 2026-12-29T10:58:28Z
apiVersion: v1
kind: Node
metadata:
  name: n1
  uid: 27a90460-3ca9-43de-8fd0-c6fa6e612acc
  resourceVersion: '330'
  creationTimestamp: '2026-12-29T10:58:27Z'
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
  uid: 3dd71e14-c4e3-400d-8617-c2122900575a
  resourceVersion: '331'
  generation: 1
  creationTimestamp: '2026-12-29T10:58:27Z'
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
  uid: 02647aaf-d4d1-4db5-8a16-c6f1c33a25bd
  resourceVersion: '332'
  generation: 1
  creationTimestamp: '2026-12-29T10:58:28Z'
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
  - name: gpu-1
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
        string: GPU-1
    capacity:
      memory:
        value: 40Gi
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  name: unbound
  namespace: default
  uid: 1c28bb97-5c51-4f80-9af1-882978a232bf
  resourceVersion: '336'
  creationTimestamp: '2026-12-29T10:58:28Z'
  finalizers:
  - resource.kubernetes.io/delete-protection
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu.nvidia.com
        selectors:
        - cel:
            expression: device.attributes['gpu.nvidia.com'].uuid == 'GPU-1'
        allocationMode: ExactCount
        count: 1
status:
  allocation:
    devices:
      results:
      - request: gpu
        driver: gpu.nvidia.com
        pool: n1
        device: gpu-1
    nodeSelector:
      nodeSelectorTerms:
      - matchFields:
        - key: metadata.name
          operator: In
          values:
          - n1
  reservedFor:
  - resource: pods
    name: unbound
    uid: 98346af6-f8c3-476f-a846-df5bb3d855c0
---
apiVersion: v1
kind: Pod
metadata:
  name: unbound
  namespace: default
  uid: 98346af6-f8c3-476f-a846-df5bb3d855c0
  resourceVersion: '334'
  generation: 1
  creationTimestamp: '2026-12-29T10:58:28Z'
spec:
  containers:
  - name: main
    image: pause
    resources:
      requests:
        cpu: '1'
      claims:
      - name: unbound
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    imagePullPolicy: Always
  restartPolicy: Always
  terminationGracePeriodSeconds: 30
  dnsPolicy: ClusterFirst
  securityContext: {}
  schedulerName: berth
  tolerations:
  - key: node.kubernetes.io/not-ready
    operator: Exists
    effect: NoExecute
    tolerationSeconds: 300
  - key: node.kubernetes.io/unreachable
    operator: Exists
    effect: NoExecute
    tolerationSeconds: 300
  priority: 0
  enableServiceLinks: true
  preemptionPolicy: PreemptLowerPriority
  resourceClaims:
  - name: unbound
    resourceClaimName: unbound
status:
  phase: Pending
  qosClass: Burstable
