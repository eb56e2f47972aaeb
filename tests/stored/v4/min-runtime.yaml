# The pod claimant has a hold on the H100s, and will evict young when its minRuntime ends.
# captured: 2026-12-29T03:39:09Z
apiVersion: berth.dev/v1alpha1
kind: Flavor
metadata:
  creationTimestamp: '2026-12-29T03:38:53Z'
  generation: 1
  name: a100
  resourceVersion: '256'
  uid: 5558cf75-f922-4200-bcea-48f803cc87ea
spec:
  nodeLabels:
    model: a100
status:
  nodes: 1
  warning: ''
---
apiVersion: berth.dev/v1alpha1
kind: Flavor
metadata:
  creationTimestamp: '2026-12-29T03:38:53Z'
  generation: 1
  name: h100
  resourceVersion: '257'
  uid: 717fe55e-adc5-406f-87cd-f43d504f31a1
spec:
  nodeLabels:
    model: h100
status:
  nodes: 1
  warning: ''
---
apiVersion: berth.dev/v1alpha1
kind: Queue
metadata:
  creationTimestamp: '2026-12-29T03:38:59Z'
  generation: 1
  name: guest
  resourceVersion: '265'
  uid: a5a19f14-b61e-4341-a9bd-219728e66d83
spec:
  flavors:
  - limit:
      nvidia.com/gpu: 0
    name: a100
  limit:
    gpu: 4
  minRuntime: 10m
  reclaimable: true
  weight: 1
status:
  allocated:
    nvidia.com/gpu: '2'
  flavors:
  - allocated: {}
    name: a100
    pending: {}
    pipelined: {}
    share: {}
  - allocated:
      nvidia.com/gpu: '2'
    name: h100
    pending: {}
    pipelined: {}
    share: {}
  pending: {}
  pipelined: {}
  problem: ''
  share: {}
  summary:
    allocated: nvidia.com/gpu=2
    pending: ''
    pipelined: ''
    share: ''
  warning: Its limit names gpu, which no node has. Did you mean nvidia.com/gpu?
---
apiVersion: berth.dev/v1alpha1
kind: Queue
metadata:
  creationTimestamp: '2026-12-29T03:38:59Z'
  generation: 1
  name: owner
  resourceVersion: '266'
  uid: e33d2dc9-7ba0-4479-821b-3ac5be989746
spec:
  flavors:
  - deserved:
      nvidia.com/gpu: 2
    name: h100
  reclaimable: true
  weight: 1
status:
  allocated: {}
  flavors:
  - allocated: {}
    name: h100
    pending: {}
    pipelined:
      nvidia.com/gpu: '2'
    share:
      nvidia.com/gpu: '2'
  pending: {}
  pipelined:
    nvidia.com/gpu: '2'
  problem: ''
  share:
    nvidia.com/gpu: '2'
  summary:
    allocated: ''
    pending: ''
    pipelined: nvidia.com/gpu=2
    share: nvidia.com/gpu=2
  warning: ''
---
kind: Node
apiVersion: v1
metadata:
  name: a100
  uid: 03d12ac0-f116-4fb1-9496-219490664d02
  resourceVersion: '250'
  creationTimestamp: '2026-12-29T03:38:53Z'
  labels:
    kubernetes.io/hostname: a100
    model: a100
spec: {}
status:
  capacity:
    cpu: '8'
    memory: 16Gi
    nvidia.com/gpu: '2'
    pods: '110'
  allocatable:
    cpu: '8'
    memory: 16Gi
    nvidia.com/gpu: '2'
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
kind: Node
apiVersion: v1
metadata:
  name: h100
  uid: a4f0f1b0-1ba0-4eee-9c4b-6aea6325fe35
  resourceVersion: '251'
  creationTimestamp: '2026-12-29T03:38:54Z'
  labels:
    kubernetes.io/hostname: h100
    model: h100
spec: {}
status:
  capacity:
    cpu: '8'
    memory: 16Gi
    nvidia.com/gpu: '2'
    pods: '110'
  allocatable:
    cpu: '8'
    memory: 16Gi
    nvidia.com/gpu: '2'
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
kind: Pod
apiVersion: v1
metadata:
  name: claimant
  namespace: default
  uid: 89b929f9-1c6f-4fd1-8846-44dd2ce58961
  resourceVersion: '262'
  generation: 1
  creationTimestamp: '2026-12-29T03:38:59Z'
  labels:
    berth.dev/queue: owner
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
  terminationGracePeriodSeconds: 0
  dnsPolicy: ClusterFirst
  nodeSelector:
    model: h100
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
  conditions:
  - type: PodScheduled
    observedGeneration: 1
    status: 'False'
    lastProbeTime: null
    lastTransitionTime: '2026-12-29T03:38:59Z'
    reason: Pipelined
    message: 'Promised room on h100 as running work ends. Expected start: 2026-12-29T03:48:59Z.
      Until then the minRuntime of queue guest protects the work there.'
  - type: berth.dev/Record
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: null
    reason: Recorded
    message: '{"version":2,"writtenWith":"cc662184","hold":{"node":"h100","status":"pipelined","cause":"starvation","start":"2026-12-29T03:48:59Z","willEvict":true,"victims":["d4e45b84-f93f-4132-9dcc-3b06abe17e64"]}}'
  nominatedNodeName: h100
  qosClass: BestEffort
---
kind: Pod
apiVersion: v1
metadata:
  name: young
  namespace: default
  uid: d4e45b84-f93f-4132-9dcc-3b06abe17e64
  resourceVersion: '260'
  generation: 1
  creationTimestamp: '2026-12-29T03:38:59Z'
  labels:
    berth.dev/queue: guest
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
  terminationGracePeriodSeconds: 0
  dnsPolicy: ClusterFirst
  nodeName: h100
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
    lastTransitionTime: '2026-12-29T03:38:59Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-29T03:38:59Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-29T03:38:59Z'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-29T03:38:59Z'
  startTime: '2026-12-29T03:38:59Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-29T03:38:59Z'
    lastState: {}
    ready: true
    restartCount: 0
    image: pause
    imageID: ''
    started: true
  qosClass: BestEffort
