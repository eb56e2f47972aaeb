# borrower runs, for a stated time, in room that is held for large until running ends.
# captured: 2026-12-25T19:41:40Z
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
  uid: 4f01407c-584a-4dab-978e-6b8ceedb37e2
  resourceVersion: '377'
  creationTimestamp: '2026-12-25T19:41:39Z'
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
  uid: aec11caa-c1da-4b5c-b04d-825c59b94f6b
  resourceVersion: '389'
  generation: 1
  creationTimestamp: '2026-12-25T19:41:40Z'
  annotations:
    berth.dev/borrowed-until: '2026-12-25T21:41:39Z'
    berth.dev/expected-runtime: 10m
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
    lastTransitionTime: '2026-12-25T19:41:40Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:40Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:40Z'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:40Z'
  startTime: '2026-12-25T19:41:40Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-25T19:41:40Z'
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
  uid: 77bde535-bacf-4ec2-a17f-e24dbda5afd3
  resourceVersion: '385'
  generation: 1
  creationTimestamp: '2026-12-25T19:41:39Z'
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
    lastTransitionTime: '2026-12-25T19:41:39Z'
    reason: Pipelined
    message: 'Promised room on n1 as running work ends. Expected start: 2026-12-25T21:41:39Z.'
  nominatedNodeName: n1
  qosClass: Burstable
---
kind: Pod
apiVersion: v1
metadata:
  name: running
  namespace: default
  uid: f1c472d3-c9ce-493a-a3f7-052e936e4ce8
  resourceVersion: '381'
  generation: 1
  creationTimestamp: '2026-12-25T19:41:39Z'
  annotations:
    berth.dev/expected-runtime: 2h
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
    lastTransitionTime: '2026-12-25T19:41:39Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:39Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:39Z'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:39Z'
  startTime: '2026-12-25T19:41:39Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-25T19:41:39Z'
    lastState: {}
    ready: true
    restartCount: 0
    image: pause
    imageID: ''
    started: true
  qosClass: Burstable
