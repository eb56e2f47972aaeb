# reclaimer, of queue b, is promised the room of victim, which it has evicted from queue a.
# captured: 2026-12-25T19:41:20Z
kind: Namespace
apiVersion: v1
metadata:
  name: default
  uid: c523b817-59f4-4019-b0a4-2bb9d1803555
  resourceVersion: '9'
  creationTimestamp: '2026-12-25T19:41:05Z'
  labels:
    kubernetes.io/metadata.name: default
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
kind: Node
apiVersion: v1
metadata:
  name: n1
  uid: fcb137cd-2408-4c10-8260-8b4e229258d4
  resourceVersion: '273'
  creationTimestamp: '2026-12-25T19:41:18Z'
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
apiVersion: berth.dev/v1alpha1
kind: Queue
metadata:
  creationTimestamp: '2026-12-25T19:41:18Z'
  generation: 1
  name: a
  resourceVersion: '287'
  uid: 24d30c83-410c-4ba3-9364-92fcdc108851
spec:
  reclaimable: true
  weight: 1
status:
  allocated:
    cpu: '4'
  pending: {}
  pipelined: {}
  problem: ''
  share: {}
  summary:
    allocated: cpu=4
    pending: ''
    pipelined: ''
    share: ''
---
apiVersion: berth.dev/v1alpha1
kind: Queue
metadata:
  creationTimestamp: '2026-12-25T19:41:18Z'
  generation: 1
  name: b
  resourceVersion: '286'
  uid: c3178c8a-16b2-4379-9798-d8d6f00499c3
spec:
  deserved:
    cpu: 4
  reclaimable: true
  weight: 1
status:
  allocated: {}
  pending: {}
  pipelined:
    cpu: '4'
  problem: ''
  share:
    cpu: '4'
  summary:
    allocated: ''
    pending: ''
    pipelined: cpu=4
    share: cpu=4
---
kind: Pod
apiVersion: v1
metadata:
  name: reclaimer
  namespace: default
  uid: 1b36be98-694c-4f00-b208-1c7fed750744
  resourceVersion: '281'
  generation: 1
  creationTimestamp: '2026-12-25T19:41:18Z'
  labels:
    berth.dev/queue: b
spec:
  containers:
  - name: main
    image: pause
    resources:
      requests:
        cpu: '4'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    imagePullPolicy: Always
  restartPolicy: Always
  terminationGracePeriodSeconds: 3600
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
  conditions:
  - type: PodScheduled
    observedGeneration: 1
    status: 'False'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:18Z'
    reason: Pipelined
    message: Promised room on n1 by reclaim from another queue.
  nominatedNodeName: n1
  qosClass: Burstable
---
kind: Pod
apiVersion: v1
metadata:
  name: victim
  namespace: default
  uid: 5c6ab729-db91-4457-baea-ae7bb78a5da8
  resourceVersion: '284'
  generation: 2
  creationTimestamp: '2026-12-25T19:41:18Z'
  deletionTimestamp: '2026-12-25T20:41:18Z'
  deletionGracePeriodSeconds: 3600
  labels:
    berth.dev/queue: a
spec:
  containers:
  - name: main
    image: pause
    resources:
      requests:
        cpu: '4'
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
status:
  phase: Running
  conditions:
  - type: DisruptionTarget
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:18Z'
    reason: PreemptionByScheduler
    message: 'berth: Preempted by pod default/reclaimer on node n1, as queue a is over its share (for 1b36be98-694c-4f00-b208-1c7fed750744)'
  - type: Initialized
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:18Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:18Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:18Z'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:18Z'
  startTime: '2026-12-25T19:41:18Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-25T19:41:18Z'
    lastState: {}
    ready: true
    restartCount: 0
    image: pause
    imageID: ''
    started: true
  qosClass: Burstable
