# Queue lab has spent its budget on a pod that is gone. Queue other's pod still runs.
# captured: 2026-12-29T03:39:21Z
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
  creationTimestamp: '2026-12-29T03:39:14Z'
  generation: 1
  name: lab
  resourceVersion: '295'
  uid: e4fe0fa2-bb9a-4e4d-9439-71c2bfd1f473
spec:
  budget:
    hours:
      nvidia.com/gpu: 2m
    period: 7d
  reclaimable: true
  weight: 1
status:
  allocated: {}
  flavors: []
  pending: {}
  pipelined: {}
  problem: ''
  share: {}
  summary:
    allocated: ''
    pending: ''
    pipelined: ''
    share: ''
  warning: ''
---
apiVersion: berth.dev/v1alpha1
kind: Queue
metadata:
  creationTimestamp: '2026-12-29T03:39:14Z'
  generation: 1
  name: other
  resourceVersion: '289'
  uid: cf96bb69-62f5-4ad0-95da-35af28113db2
spec:
  reclaimable: true
  weight: 1
status:
  allocated:
    nvidia.com/gpu: '1'
  flavors:
  - allocated:
      nvidia.com/gpu: '1'
    name: a100
    pending: {}
    pipelined: {}
    share:
      nvidia.com/gpu: '1'
  pending: {}
  pipelined: {}
  problem: ''
  share:
    nvidia.com/gpu: '1'
  summary:
    allocated: nvidia.com/gpu=1
    pending: ''
    pipelined: ''
    share: nvidia.com/gpu=1
  warning: ''
---
apiVersion: berth.dev/v1alpha1
kind: Usage
metadata:
  creationTimestamp: '2026-12-29T03:39:19Z'
  generation: 2
  name: 2026-12-29-0
  resourceVersion: '296'
  uid: fff9422b-335c-4c05-be6e-233107d22c4f
spec:
  day: '2026-12-29'
  part: 0
  queues:
    lab:
      budget:
        hours:
          nvidia.com/gpu: 0.00288383683
          pods: 0.00144191841
        periodSeconds: 604800
        periodStart: '2026-12-28T00:00:00Z'
      hours:
        h100:
          nvidia.com/gpu: 0.00288383683
          pods: 0.00144191841
      recent:
        nvidia.com/gpu: 0.00199751332
        pods: 0.000998756659
    other:
      hours:
        a100:
          nvidia.com/gpu: 0.00173411343
          pods: 0.00173411343
      recent:
        nvidia.com/gpu: 0.00120127373
        pods: 0.00120127373
  since: '2026-12-29T03:39:14Z'
  until: '2026-12-29T03:39:20.918519Z'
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
  name: running
  namespace: default
  uid: e5b02fd9-2268-4c98-8b66-c291b7709389
  resourceVersion: '286'
  generation: 1
  creationTimestamp: '2026-12-29T03:39:14Z'
  labels:
    berth.dev/queue: other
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
  terminationGracePeriodSeconds: 0
  dnsPolicy: ClusterFirst
  nodeSelector:
    model: a100
  nodeName: a100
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
    lastTransitionTime: '2026-12-29T03:39:14Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-29T03:39:14Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-29T03:39:14Z'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-29T03:39:14Z'
  startTime: '2026-12-29T03:39:14Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-29T03:39:14Z'
    lastState: {}
    ready: true
    restartCount: 0
    image: pause
    imageID: ''
    started: true
  qosClass: BestEffort
