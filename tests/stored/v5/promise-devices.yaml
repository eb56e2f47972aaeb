# preemptor is promised a share of the GPU of victim, which it has evicted.
# captured: 2026-12-29T10:58:22Z
apiVersion: v1
kind: Node
metadata:
  name: n1
  uid: e15796dd-aeb1-4a34-87cc-c05eebac09d9
  resourceVersion: '257'
  creationTimestamp: '2026-12-29T10:58:20Z'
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
  uid: b37425dd-a50b-4546-9bf6-8b8366ff1bff
  resourceVersion: '258'
  generation: 1
  creationTimestamp: '2026-12-29T10:58:20Z'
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
  uid: c66e615e-c8a5-4b7c-9c5e-e79d037ba68c
  resourceVersion: '259'
  generation: 1
  creationTimestamp: '2026-12-29T10:58:20Z'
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
kind: ResourceClaim
metadata:
  name: preemptor
  namespace: default
  uid: f11056c6-d0af-420a-a679-4bfc66236351
  resourceVersion: '268'
  creationTimestamp: '2026-12-29T10:58:21Z'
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
            memory: 20Gi
status: {}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  name: victim
  namespace: default
  uid: 381436c8-5700-4abe-a682-2238a647eb8e
  resourceVersion: '264'
  creationTimestamp: '2026-12-29T10:58:20Z'
  finalizers:
  - resource.kubernetes.io/delete-protection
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
status:
  allocation:
    devices:
      results:
      - request: gpu
        driver: gpu.nvidia.com
        pool: n1
        device: gpu-0
        shareID: 32125806-7383-47f6-8b13-cca96f6e09fb
        consumedCapacity:
          memory: 30Gi
    nodeSelector:
      nodeSelectorTerms:
      - matchFields:
        - key: metadata.name
          operator: In
          values:
          - n1
  reservedFor:
  - resource: pods
    name: victim
    uid: fde275bf-d51a-4911-9660-7b47a46679cd
---
apiVersion: v1
kind: Pod
metadata:
  name: preemptor
  namespace: default
  uid: b05888f0-2b09-4c1f-8845-1d3b7aa5bd95
  resourceVersion: '270'
  generation: 1
  creationTimestamp: '2026-12-29T10:58:21Z'
spec:
  containers:
  - name: main
    image: pause
    resources:
      claims:
      - name: preemptor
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
  priorityClassName: high
  priority: 1000
  enableServiceLinks: true
  preemptionPolicy: PreemptLowerPriority
  resourceClaims:
  - name: preemptor
    resourceClaimName: preemptor
status:
  phase: Pending
  conditions:
  - type: PodScheduled
    observedGeneration: 1
    status: 'False'
    lastProbeTime: null
    lastTransitionTime: '2026-12-29T10:58:21Z'
    reason: Pipelined
    message: Promised room on n1 by preemption.
  - type: berth.dev/Record
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: null
    reason: Recorded
    message: '{"version":2,"writtenWith":"a6d383d2","hold":{"node":"n1","status":"pipelined","cause":"preemption","claims":[{"key":"f11056c6-d0af-420a-a679-4bfc66236351","node":"n1","devices":[{"driver":"gpu.nvidia.com","pool":"n1","device":"gpu-0","request":"gpu","shared":true,"consumedCapacity":{"gpu.nvidia.com/memory":"20Gi"}}]}]}}'
  nominatedNodeName: n1
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  name: victim
  namespace: default
  uid: fde275bf-d51a-4911-9660-7b47a46679cd
  resourceVersion: '273'
  generation: 2
  creationTimestamp: '2026-12-29T10:58:20Z'
  deletionTimestamp: '2026-12-29T11:58:21Z'
  deletionGracePeriodSeconds: 3600
spec:
  containers:
  - name: main
    image: pause
    resources:
      claims:
      - name: victim
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    imagePullPolicy: Always
  restartPolicy: Always
  terminationGracePeriodSeconds: 3600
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
  resourceClaims:
  - name: victim
    resourceClaimName: victim
status:
  phase: Running
  conditions:
  - type: DisruptionTarget
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-29T10:58:21Z'
    reason: PreemptionByScheduler
    message: 'berth: Preempted by pod default/preemptor on node n1 (for b05888f0-2b09-4c1f-8845-1d3b7aa5bd95)'
  - type: berth.dev/Record
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: null
    reason: Recorded
    message: '{"version":2,"eviction":{"for":"b05888f0-2b09-4c1f-8845-1d3b7aa5bd95","gangSize":1}}'
  - type: Initialized
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-29T10:58:21Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-29T10:58:21Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-29T10:58:21Z'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-29T10:58:21Z'
  startTime: '2026-12-29T10:58:21Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-29T10:58:21Z'
    lastState: {}
    ready: true
    restartCount: 0
    image: pause
    imageID: ''
    started: true
  qosClass: BestEffort
