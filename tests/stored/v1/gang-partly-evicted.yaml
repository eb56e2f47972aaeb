# All of the gang train are marked for preemptor, but only the first deletion has arrived.
# captured: 2026-12-25T19:41:53Z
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
kind: PriorityClass
apiVersion: scheduling.k8s.io/v1
metadata:
  name: high
  uid: 19afdad1-0d79-423e-b1aa-d30ef93358ab
  resourceVersion: '460'
  generation: 1
  creationTimestamp: '2026-12-25T19:41:51Z'
value: 1000
preemptionPolicy: PreemptLowerPriority
---
kind: Node
apiVersion: v1
metadata:
  name: n1
  uid: 7084a2f6-03b0-4472-81e5-2443267d0d32
  resourceVersion: '459'
  creationTimestamp: '2026-12-25T19:41:51Z'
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
kind: Pod
apiVersion: v1
metadata:
  name: preemptor
  namespace: default
  uid: c04fec5e-34d4-4a30-a61f-f3ad77c183cd
  resourceVersion: '476'
  generation: 1
  creationTimestamp: '2026-12-25T19:41:52Z'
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
  priorityClassName: high
  priority: 1000
  enableServiceLinks: true
  preemptionPolicy: PreemptLowerPriority
status:
  phase: Pending
  conditions:
  - type: PodScheduled
    observedGeneration: 1
    status: 'False'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:52Z'
    reason: Pipelined
    message: Promised room on n1 by preemption.
  nominatedNodeName: n1
  qosClass: Burstable
---
kind: Pod
apiVersion: v1
metadata:
  name: train-0
  namespace: default
  uid: de3599d1-1970-4f58-aa44-95051696b671
  resourceVersion: '481'
  generation: 2
  creationTimestamp: '2026-12-25T19:41:51Z'
  deletionTimestamp: '2026-12-25T20:41:52Z'
  deletionGracePeriodSeconds: 3600
  annotations:
    berth.dev/gang: train
    berth.dev/gang-min: '3'
spec:
  containers:
  - name: main
    image: pause
    resources:
      requests:
        cpu: '1'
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
    lastTransitionTime: '2026-12-25T19:41:52Z'
    reason: PreemptionByScheduler
    message: 'berth: Preempted by pod default/preemptor on node n1 (for c04fec5e-34d4-4a30-a61f-f3ad77c183cd)'
  - type: Initialized
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:52Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:52Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:52Z'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:52Z'
  startTime: '2026-12-25T19:41:52Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-25T19:41:52Z'
    lastState: {}
    ready: true
    restartCount: 0
    image: pause
    imageID: ''
    started: true
  qosClass: Burstable
---
kind: Pod
apiVersion: v1
metadata:
  name: train-1
  namespace: default
  uid: 58582632-760c-4c69-a29f-b75c87ea6fe0
  resourceVersion: '479'
  generation: 1
  creationTimestamp: '2026-12-25T19:41:51Z'
  annotations:
    berth.dev/gang: train
    berth.dev/gang-min: '3'
spec:
  containers:
  - name: main
    image: pause
    resources:
      requests:
        cpu: '1'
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
    lastTransitionTime: '2026-12-25T19:41:52Z'
    reason: PreemptionByScheduler
    message: 'berth: Preempted by pod default/preemptor on node n1 (for c04fec5e-34d4-4a30-a61f-f3ad77c183cd)'
  - type: Initialized
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:51Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:51Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:51Z'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:51Z'
  startTime: '2026-12-25T19:41:51Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-25T19:41:51Z'
    lastState: {}
    ready: true
    restartCount: 0
    image: pause
    imageID: ''
    started: true
  qosClass: Burstable
---
kind: Pod
apiVersion: v1
metadata:
  name: train-2
  namespace: default
  uid: ddef5f98-bdfe-4f12-87d9-9ff4f3d80722
  resourceVersion: '478'
  generation: 1
  creationTimestamp: '2026-12-25T19:41:51Z'
  annotations:
    berth.dev/gang: train
    berth.dev/gang-min: '3'
spec:
  containers:
  - name: main
    image: pause
    resources:
      requests:
        cpu: '1'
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
    lastTransitionTime: '2026-12-25T19:41:52Z'
    reason: PreemptionByScheduler
    message: 'berth: Preempted by pod default/preemptor on node n1 (for c04fec5e-34d4-4a30-a61f-f3ad77c183cd)'
  - type: Initialized
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:51Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:51Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:51Z'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:51Z'
  startTime: '2026-12-25T19:41:51Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-25T19:41:51Z'
    lastState: {}
    ready: true
    restartCount: 0
    image: pause
    imageID: ''
    started: true
  qosClass: Burstable
