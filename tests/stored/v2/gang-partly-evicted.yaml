# All of the gang train are marked for preemptor, but only the first deletion has arrived.
# captured: 2026-12-25T20:30:56Z
kind: Namespace
apiVersion: v1
metadata:
  name: default
  uid: 72a482ce-b93d-4345-a596-e3efdc161d8b
  resourceVersion: '31'
  creationTimestamp: '2026-12-25T20:30:10Z'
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
  uid: 0a66d6f2-43f5-4149-8a64-e0a97628414e
  resourceVersion: '463'
  generation: 1
  creationTimestamp: '2026-12-25T20:30:55Z'
value: 1000
preemptionPolicy: PreemptLowerPriority
---
kind: Node
apiVersion: v1
metadata:
  name: n1
  uid: 537f782f-032a-449c-97a7-3df629d2c98a
  resourceVersion: '462'
  creationTimestamp: '2026-12-25T20:30:55Z'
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
  uid: 4d65eac3-72ed-4785-8088-938bfbefe95e
  resourceVersion: '484'
  generation: 1
  creationTimestamp: '2026-12-25T20:30:55Z'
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
    lastTransitionTime: '2026-12-25T20:30:55Z'
    reason: Pipelined
    message: Promised room on n1 by preemption.
  - type: berth.dev/Record
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: null
    reason: Recorded
    message: '{"version":2,"writtenWith":"a6d383d2","hold":{"node":"n1","status":"pipelined","cause":"preemption"}}'
  nominatedNodeName: n1
  qosClass: Burstable
---
kind: Pod
apiVersion: v1
metadata:
  name: train-0
  namespace: default
  uid: bb96823a-0fcc-498e-a232-69c391bf5f9d
  resourceVersion: '489'
  generation: 2
  creationTimestamp: '2026-12-25T20:30:55Z'
  deletionTimestamp: '2026-12-25T21:30:55Z'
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
    lastTransitionTime: '2026-12-25T20:30:55Z'
    reason: PreemptionByScheduler
    message: 'berth: Preempted by pod default/preemptor on node n1 (for 4d65eac3-72ed-4785-8088-938bfbefe95e)'
  - type: berth.dev/Record
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: null
    reason: Recorded
    message: '{"version":2,"gangStarted":true,"eviction":{"for":"4d65eac3-72ed-4785-8088-938bfbefe95e","gangSize":3}}'
  - type: Initialized
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T20:30:55Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T20:30:55Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T20:30:55Z'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T20:30:55Z'
  startTime: '2026-12-25T20:30:55Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-25T20:30:55Z'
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
  uid: 0901a7be-f2a7-49ea-9f39-183b81f310a9
  resourceVersion: '487'
  generation: 1
  creationTimestamp: '2026-12-25T20:30:55Z'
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
    lastTransitionTime: '2026-12-25T20:30:55Z'
    reason: PreemptionByScheduler
    message: 'berth: Preempted by pod default/preemptor on node n1 (for 4d65eac3-72ed-4785-8088-938bfbefe95e)'
  - type: berth.dev/Record
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: null
    reason: Recorded
    message: '{"version":2,"gangStarted":true,"eviction":{"for":"4d65eac3-72ed-4785-8088-938bfbefe95e","gangSize":3}}'
  - type: Initialized
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T20:30:55Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T20:30:55Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T20:30:55Z'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T20:30:55Z'
  startTime: '2026-12-25T20:30:55Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-25T20:30:55Z'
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
  uid: eb92b33d-e97a-491e-9045-104f9c09a58d
  resourceVersion: '486'
  generation: 1
  creationTimestamp: '2026-12-25T20:30:55Z'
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
    lastTransitionTime: '2026-12-25T20:30:55Z'
    reason: PreemptionByScheduler
    message: 'berth: Preempted by pod default/preemptor on node n1 (for 4d65eac3-72ed-4785-8088-938bfbefe95e)'
  - type: berth.dev/Record
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: null
    reason: Recorded
    message: '{"version":2,"gangStarted":true,"eviction":{"for":"4d65eac3-72ed-4785-8088-938bfbefe95e","gangSize":3}}'
  - type: Initialized
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T20:30:55Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T20:30:55Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T20:30:55Z'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T20:30:55Z'
  startTime: '2026-12-25T20:30:55Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-25T20:30:55Z'
    lastState: {}
    ready: true
    restartCount: 0
    image: pause
    imageID: ''
    started: true
  qosClass: Burstable
