# Queue turns has a maxRuntime of a day, and is movable. A Deployment's pod runs in it.
# captured: 2026-12-31T09:34:18Z
kind: Node
apiVersion: v1
metadata:
  name: n1
  uid: 497d486d-8e3f-4f6f-b2d4-de692057fd7f
  resourceVersion: '316'
  creationTimestamp: '2026-12-31T09:34:17Z'
  labels:
    kubernetes.io/hostname: n1
spec: {}
status:
  capacity:
    cpu: '4'
    memory: 16Gi
    nvidia.com/gpu: '8'
    pods: '110'
  allocatable:
    cpu: '4'
    memory: 16Gi
    nvidia.com/gpu: '8'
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
apiVersion: berth.dev/v1alpha1
kind: Queue
metadata:
  creationTimestamp: '2026-12-31T09:34:17Z'
  generation: 1
  name: turns
  resourceVersion: '333'
  uid: e8ae2d7b-deb9-4d3a-8a4e-5b0077214a76
spec:
  maxRuntime: 1d
  movable: true
  reclaimable: true
  weight: 1
status:
  allocated:
    nvidia.com/gpu: '2'
  flavors: []
  pending: {}
  pipelined: {}
  problem: ''
  share:
    nvidia.com/gpu: '2'
  summary:
    allocated: nvidia.com/gpu=2
    pending: ''
    pipelined: ''
    share: nvidia.com/gpu=2
  warning: ''
---
kind: Pod
apiVersion: v1
metadata:
  name: web-7b57dd6c57-hfdb6
  generateName: web-7b57dd6c57-
  namespace: default
  uid: 7d5850ee-c2c3-4f51-8de2-4d8b0e85d450
  resourceVersion: '330'
  generation: 1
  creationTimestamp: '2026-12-31T09:34:17Z'
  labels:
    app: web
    berth.dev/queue: turns
    pod-template-hash: 7b57dd6c57
  ownerReferences:
  - apiVersion: apps/v1
    kind: ReplicaSet
    name: web-7b57dd6c57
    uid: 38579076-d1c6-4e18-ae1c-fad8ef6a9731
    controller: true
    blockOwnerDeletion: true
spec:
  containers:
  - name: main
    image: pause
    resources:
      limits:
        nvidia.com/gpu: '2'
      requests:
        nvidia.com/gpu: '2'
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
    lastTransitionTime: '2026-12-31T09:34:17Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-31T09:34:17Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-31T09:34:17Z'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-31T09:34:17Z'
  startTime: '2026-12-31T09:34:17Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-31T09:34:17Z'
    lastState: {}
    ready: true
    restartCount: 0
    image: pause
    imageID: ''
    started: true
  qosClass: BestEffort
