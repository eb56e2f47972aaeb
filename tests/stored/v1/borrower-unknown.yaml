# borrower runs as backfill in room that is held for large, whose start is unknown.
# captured: 2026-12-25T19:41:44Z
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
  uid: e9d51c7b-3f8a-442e-b0e1-5599e6b7b517
  resourceVersion: '404'
  creationTimestamp: '2026-12-25T19:41:43Z'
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
  name: borrower
  namespace: default
  uid: ec6b3c1f-b242-4a63-bb84-d186804dbd5c
  resourceVersion: '416'
  generation: 1
  creationTimestamp: '2026-12-25T19:41:44Z'
  annotations:
    berth.dev/backfill: 'true'
    berth.dev/borrowed-until: '2026-12-25T19:41:44Z'
spec:
  containers:
  - name: main
    image: pause
    resources:
      requests:
        cpu: '2'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    imagePullPolicy: Always
  restartPolicy: Never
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
  - type: Initialized
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:44Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:44Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:44Z'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:44Z'
  startTime: '2026-12-25T19:41:44Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-25T19:41:44Z'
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
  name: large
  namespace: default
  uid: ece8b709-ba29-42bb-98f8-270ad2cffc17
  resourceVersion: '412'
  generation: 1
  creationTimestamp: '2026-12-25T19:41:43Z'
  annotations:
    berth.dev/hold-after: 1s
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
    lastTransitionTime: '2026-12-25T19:41:43Z'
    reason: Pipelined
    message: 'Promised room on n1 as running work ends. Expected start: unknown.'
  nominatedNodeName: n1
  qosClass: Burstable
---
kind: Pod
apiVersion: v1
metadata:
  name: running
  namespace: default
  uid: 1c9f1b39-6353-4738-b0ae-b9a2e1f55b8f
  resourceVersion: '408'
  generation: 1
  creationTimestamp: '2026-12-25T19:41:43Z'
spec:
  containers:
  - name: main
    image: pause
    resources:
      requests:
        cpu: '2'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    imagePullPolicy: Always
  restartPolicy: Never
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
  - type: Initialized
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:43Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:43Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:43Z'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:43Z'
  startTime: '2026-12-25T19:41:43Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-25T19:41:43Z'
    lastState: {}
    ready: true
    restartCount: 0
    image: pause
    imageID: ''
    started: true
  qosClass: Burstable
