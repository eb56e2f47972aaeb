# db-0 is being moved from n1 for big, and room on n2 is held for its replacement.
# captured: 2026-12-31T09:34:25Z
kind: Node
apiVersion: v1
metadata:
  name: n1
  uid: d6376a38-c5cd-4742-8f1a-62b3d738b90f
  resourceVersion: '349'
  creationTimestamp: '2026-12-31T09:34:24Z'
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
kind: Node
apiVersion: v1
metadata:
  name: n2
  uid: e22a790b-493f-437d-a797-1d3a9d569953
  resourceVersion: '361'
  creationTimestamp: '2026-12-31T09:34:25Z'
  labels:
    kubernetes.io/hostname: n2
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
kind: Pod
apiVersion: v1
metadata:
  name: big
  namespace: default
  uid: 7adb0844-28a5-414f-ba0b-f0890f82112b
  resourceVersion: '365'
  generation: 1
  creationTimestamp: '2026-12-31T09:34:25Z'
spec:
  containers:
  - name: main
    image: pause
    resources:
      limits:
        nvidia.com/gpu: '8'
      requests:
        nvidia.com/gpu: '8'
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
status:
  phase: Pending
  conditions:
  - type: PodScheduled
    observedGeneration: 1
    status: 'False'
    lastProbeTime: null
    lastTransitionTime: '2026-12-31T09:34:25Z'
    reason: Pipelined
    message: Promised room on n1 by moving pods.
  - type: berth.dev/Record
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: null
    reason: Recorded
    message: '{"version":2,"writtenWith":"18c72cb3","hold":{"node":"n1","status":"pipelined","cause":"move"},"moves":[{"namespace":"default","name":"db-0","uid":"c01fe343-1392-45d8-a015-acfb5e009d81","controller":"b6e4e7f7-08fa-4372-b330-64621e9f62f7","since":"2026-12-31T09:34:25Z","until":"2026-12-31T09:44:56Z","from":"n1","to":"n2","requests":{"nvidia.com/gpu":2,"pods":1},"ordinal":0}]}'
  nominatedNodeName: n1
  qosClass: BestEffort
---
kind: Pod
apiVersion: v1
metadata:
  name: db-0
  generateName: db-
  namespace: default
  uid: c01fe343-1392-45d8-a015-acfb5e009d81
  resourceVersion: '369'
  generation: 2
  creationTimestamp: '2026-12-31T09:34:25Z'
  deletionTimestamp: '2026-12-31T09:34:55Z'
  deletionGracePeriodSeconds: 30
  labels:
    app: db
    apps.kubernetes.io/pod-index: '0'
    controller-revision-hash: db-657c6bc5dc
    statefulset.kubernetes.io/pod-name: db-0
  annotations:
    berth.dev/movable: 'true'
  ownerReferences:
  - apiVersion: apps/v1
    kind: StatefulSet
    name: db
    uid: b6e4e7f7-08fa-4372-b330-64621e9f62f7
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
  hostname: db-0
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
    lastTransitionTime: '2026-12-31T09:34:25Z'
    reason: EvictionByEvictionAPI
    message: 'Eviction API: evicting'
  - type: berth.dev/Record
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: null
    reason: Recorded
    message: '{"version":2,"eviction":{"for":"7adb0844-28a5-414f-ba0b-f0890f82112b","gangSize":1}}'
  - type: Initialized
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-31T09:34:25Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-31T09:34:25Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-31T09:34:25Z'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-31T09:34:25Z'
  startTime: '2026-12-31T09:34:25Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-31T09:34:25Z'
    lastState: {}
    ready: true
    restartCount: 0
    image: pause
    imageID: ''
    started: true
  qosClass: BestEffort
---
kind: Pod
apiVersion: v1
metadata:
  name: fixed
  namespace: default
  uid: 17d08112-c737-4f7b-86e6-601932983564
  resourceVersion: '363'
  generation: 1
  creationTimestamp: '2026-12-31T09:34:25Z'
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
  nodeName: n2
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
    lastTransitionTime: '2026-12-31T09:34:25Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-31T09:34:25Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-31T09:34:25Z'
  startTime: '2026-12-31T09:34:25Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-31T09:34:25Z'
    lastState: {}
    ready: true
    restartCount: 0
    image: pause
    imageID: ''
    started: true
  qosClass: BestEffort
