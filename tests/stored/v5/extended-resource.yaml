# Berth has made claims for the nvidia.com/gpu of two pods. The Binding of second was never written.
# captured: 2026-12-29T10:58:30Z
apiVersion: v1
kind: Node
metadata:
  name: n1
  uid: 460999bd-4d29-4146-99ee-f95fa9480135
  resourceVersion: '345'
  creationTimestamp: '2026-12-29T10:58:29Z'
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
  uid: 187c2043-4cbd-427e-ade9-f948a350560a
  resourceVersion: '346'
  generation: 1
  creationTimestamp: '2026-12-29T10:58:29Z'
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
  uid: 388c9130-53b6-476d-af1b-9857f700cb03
  resourceVersion: '347'
  generation: 1
  creationTimestamp: '2026-12-29T10:58:29Z'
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
  name: first-extended-resources-53d24203
  namespace: default
  uid: dbb95ada-7e58-4e15-bafb-dd23bcc4e9d5
  resourceVersion: '350'
  creationTimestamp: '2026-12-29T10:58:30Z'
  annotations:
    resource.kubernetes.io/extended-resource-claim: 'true'
  ownerReferences:
  - apiVersion: v1
    kind: Pod
    name: first
    uid: fa8a6242-665a-429e-9eec-90a9fa35ba34
    controller: true
  finalizers:
  - resource.kubernetes.io/delete-protection
spec:
  devices:
    requests:
    - name: container-0-request-0
      exactly:
        deviceClassName: gpu.nvidia.com
        allocationMode: ExactCount
        count: 1
status:
  allocation:
    devices:
      results:
      - request: container-0-request-0
        driver: gpu.nvidia.com
        pool: n1
        device: gpu-0
    nodeSelector:
      nodeSelectorTerms:
      - matchFields:
        - key: metadata.name
          operator: In
          values:
          - n1
  reservedFor:
  - resource: pods
    name: first
    uid: fa8a6242-665a-429e-9eec-90a9fa35ba34
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  name: second-extended-resources-f627cdbd
  namespace: default
  uid: 6d41aa89-6a78-47cc-91b5-eea30219a451
  resourceVersion: '357'
  creationTimestamp: '2026-12-29T10:58:30Z'
  annotations:
    resource.kubernetes.io/extended-resource-claim: 'true'
  ownerReferences:
  - apiVersion: v1
    kind: Pod
    name: second
    uid: 27dab8bb-c936-4656-aa21-71a40202de0a
    controller: true
  finalizers:
  - resource.kubernetes.io/delete-protection
spec:
  devices:
    requests:
    - name: container-0-request-1
      exactly:
        deviceClassName: gpu.nvidia.com
        allocationMode: ExactCount
        count: 1
status:
  allocation:
    devices:
      results:
      - request: container-0-request-1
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
    name: second
    uid: 27dab8bb-c936-4656-aa21-71a40202de0a
---
apiVersion: v1
kind: Pod
metadata:
  name: first
  namespace: default
  uid: fa8a6242-665a-429e-9eec-90a9fa35ba34
  resourceVersion: '353'
  generation: 1
  creationTimestamp: '2026-12-29T10:58:29Z'
spec:
  containers:
  - name: main
    image: pause
    resources:
      limits:
        nvidia.com/gpu: '1'
      requests:
        nvidia.com/gpu: '1'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    imagePullPolicy: Always
  restartPolicy: Always
  terminationGracePeriodSeconds: 30
  dnsPolicy: ClusterFirst
  nodeName: n1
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
status:
  phase: Running
  conditions:
  - type: Initialized
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-29T10:58:30Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-29T10:58:30Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-29T10:58:30Z'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-29T10:58:30Z'
  startTime: '2026-12-29T10:58:30Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-29T10:58:30Z'
    lastState: {}
    ready: true
    restartCount: 0
    image: pause
    imageID: ''
    started: true
  qosClass: BestEffort
  extendedResourceClaimStatus:
    requestMappings:
    - containerName: main
      resourceName: nvidia.com/gpu
      requestName: container-0-request-0
    resourceClaimName: first-extended-resources-53d24203
---
apiVersion: v1
kind: Pod
metadata:
  name: second
  namespace: default
  uid: 27dab8bb-c936-4656-aa21-71a40202de0a
  resourceVersion: '358'
  generation: 1
  creationTimestamp: '2026-12-29T10:58:30Z'
spec:
  containers:
  - name: main
    image: pause
    resources:
      limits:
        nvidia.com/gpu: '1'
      requests:
        cpu: '1'
        nvidia.com/gpu: '1'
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
status:
  phase: Pending
  qosClass: Burstable
  extendedResourceClaimStatus:
    requestMappings:
    - containerName: main
      resourceName: nvidia.com/gpu
      requestName: container-0-request-1
    resourceClaimName: second-extended-resources-f627cdbd
