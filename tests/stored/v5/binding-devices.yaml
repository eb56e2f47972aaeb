# The claim of waiter is allocated, and its binding condition is not true yet.
# captured: 2026-12-29T10:58:25Z
apiVersion: v1
kind: Node
metadata:
  name: n1
  uid: f9477d9a-9af9-4214-b538-5a0c5b75818a
  resourceVersion: '290'
  creationTimestamp: '2026-12-29T10:58:24Z'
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
  uid: e62f29ea-20c5-47f4-8832-ae35a51d9f8c
  resourceVersion: '291'
  generation: 1
  creationTimestamp: '2026-12-29T10:58:24Z'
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
  uid: e051b959-0812-43a1-9b87-0b4ee9861e42
  resourceVersion: '292'
  generation: 1
  creationTimestamp: '2026-12-29T10:58:24Z'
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
    bindsToNode: true
    bindingConditions:
    - Attached
    bindingFailureConditions:
    - AttachFailed
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: one
  namespace: default
  uid: 0ac43e64-f018-4752-9b8c-70be8dc95368
  resourceVersion: '293'
  creationTimestamp: '2026-12-29T10:58:24Z'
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
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  name: waiter-one-rr292
  generateName: waiter-one-
  namespace: default
  uid: 0338d401-3bdd-4f19-83c6-bea98d7a9fb6
  resourceVersion: '299'
  creationTimestamp: '2026-12-29T10:58:24Z'
  annotations:
    resource.kubernetes.io/pod-claim-name: one
  ownerReferences:
  - apiVersion: v1
    kind: Pod
    name: waiter
    uid: 92edaad6-2de0-4a66-a52f-7d80ba8a87ec
    controller: true
    blockOwnerDeletion: true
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
status:
  allocation:
    devices:
      results:
      - request: gpu
        driver: gpu.nvidia.com
        pool: n1
        device: gpu-0
        bindingConditions:
        - Attached
        bindingFailureConditions:
        - AttachFailed
    nodeSelector:
      nodeSelectorTerms:
      - matchFields:
        - key: metadata.name
          operator: In
          values:
          - n1
    allocationTimestamp: '2026-12-29T10:58:24Z'
  reservedFor:
  - resource: pods
    name: waiter
    uid: 92edaad6-2de0-4a66-a52f-7d80ba8a87ec
---
apiVersion: v1
kind: Pod
metadata:
  name: waiter
  namespace: default
  uid: 92edaad6-2de0-4a66-a52f-7d80ba8a87ec
  resourceVersion: '301'
  generation: 1
  creationTimestamp: '2026-12-29T10:58:24Z'
spec:
  containers:
  - name: main
    image: pause
    resources:
      claims:
      - name: one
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
  - name: one
    resourceClaimTemplateName: one
status:
  phase: Pending
  conditions:
  - type: PodScheduled
    observedGeneration: 1
    status: 'False'
    lastProbeTime: null
    lastTransitionTime: '2026-12-29T10:58:24Z'
    reason: BindingDevices
    message: Placed on n1, waiting for Attached of resourceclaim "waiter-one-rr292".
  - type: berth.dev/Record
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: null
    reason: Recorded
    message: '{"version":2,"writtenWith":"9711eca2","hold":{"node":"n1","status":"assumed","cause":"release","since":"2026-12-29T10:58:24Z","claims":[{"key":"0338d401-3bdd-4f19-83c6-bea98d7a9fb6","node":"n1","devices":[{"driver":"gpu.nvidia.com","pool":"n1","device":"gpu-0","request":"gpu"}]}]}}'
  qosClass: BestEffort
  resourceClaimStatuses:
  - name: one
    resourceClaimName: waiter-one-rr292
