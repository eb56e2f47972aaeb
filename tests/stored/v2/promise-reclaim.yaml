# reclaimer, of queue b, is promised the room of victim, which it has evicted from queue a.
# captured: 2026-12-25T20:30:26Z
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
kind: Node
apiVersion: v1
metadata:
  name: n1
  uid: 859e0c4e-e365-4a5a-985f-f2cb05d5fe3d
  resourceVersion: '273'
  creationTimestamp: '2026-12-25T20:30:23Z'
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
  creationTimestamp: '2026-12-25T20:30:23Z'
  generation: 1
  name: a
  resourceVersion: '286'
  uid: 767d2080-286d-4302-a571-52a0b3b9e580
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
  creationTimestamp: '2026-12-25T20:30:23Z'
  generation: 1
  name: b
  resourceVersion: '287'
  uid: e24c2303-633e-4e8a-844a-61674e1315b2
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
  uid: 95ebb2c7-0ec8-407d-9be1-5e7ea1ac5ad1
  resourceVersion: '281'
  generation: 1
  creationTimestamp: '2026-12-25T20:30:23Z'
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
    lastTransitionTime: '2026-12-25T20:30:23Z'
    reason: Pipelined
    message: Promised room on n1 by reclaim from another queue.
  - type: berth.dev/Record
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: null
    reason: Recorded
    message: '{"version":2,"writtenWith":"3fe6065f","hold":{"node":"n1","status":"pipelined","cause":"reclaim"}}'
  nominatedNodeName: n1
  qosClass: Burstable
---
kind: Pod
apiVersion: v1
metadata:
  name: victim
  namespace: default
  uid: 1efdba9d-4f9c-43a2-b32c-82362a5d2fb0
  resourceVersion: '284'
  generation: 2
  creationTimestamp: '2026-12-25T20:30:23Z'
  deletionTimestamp: '2026-12-25T21:30:23Z'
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
    lastTransitionTime: '2026-12-25T20:30:23Z'
    reason: PreemptionByScheduler
    message: 'berth: Preempted by pod default/reclaimer on node n1, as queue a is over its share (for 95ebb2c7-0ec8-407d-9be1-5e7ea1ac5ad1)'
  - type: berth.dev/Record
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: null
    reason: Recorded
    message: '{"version":2,"eviction":{"for":"95ebb2c7-0ec8-407d-9be1-5e7ea1ac5ad1","gangSize":1}}'
  - type: Initialized
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T20:30:23Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T20:30:23Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T20:30:23Z'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T20:30:23Z'
  startTime: '2026-12-25T20:30:23Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-25T20:30:23Z'
    lastState: {}
    ready: true
    restartCount: 0
    image: pause
    imageID: ''
    started: true
  qosClass: Burstable
