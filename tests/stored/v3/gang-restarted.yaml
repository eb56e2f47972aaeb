# The gang train was stuck in rack a. Rack b is held for it, and train-0 is being deleted.
# captured: 2026-12-27T12:34:25Z
kind: Topology
apiVersion: berth.dev/v1alpha1
metadata:
  creationTimestamp: '2026-12-27T12:34:20Z'
  generation: 1
  name: fabric
  resourceVersion: '242'
  uid: 7de0bb21-9a11-4e85-b746-3a2619665bb6
spec:
  levels:
  - nodeLabel: block
  - nodeLabel: rack
---
kind: Node
apiVersion: v1
metadata:
  name: a0
  uid: ab8c66de-2e3d-4549-bae9-ab6a8ac6f0a4
  resourceVersion: '243'
  creationTimestamp: '2026-12-27T12:34:20Z'
  labels:
    kubernetes.io/hostname: a0
    rack: a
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
kind: Node
apiVersion: v1
metadata:
  name: a1
  uid: 68e27a40-3ccf-4f55-b542-1433a76bea7b
  resourceVersion: '265'
  creationTimestamp: '2026-12-27T12:34:21Z'
  labels:
    kubernetes.io/hostname: a1
    rack: a
spec:
  unschedulable: true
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
kind: Node
apiVersion: v1
metadata:
  name: b0
  uid: 3cefdf99-f586-418f-b57a-07f70d7083d7
  resourceVersion: '268'
  creationTimestamp: '2026-12-27T12:34:24Z'
  labels:
    kubernetes.io/hostname: b0
    rack: b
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
kind: Node
apiVersion: v1
metadata:
  name: b1
  uid: 9b6af671-b86e-4fe6-87e0-853d3ef2b850
  resourceVersion: '269'
  creationTimestamp: '2026-12-27T12:34:24Z'
  labels:
    kubernetes.io/hostname: b1
    rack: b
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
  name: train-0
  namespace: default
  uid: dc3a4681-01b7-4fe1-bc1f-d62cef140a81
  resourceVersion: '274'
  generation: 2
  creationTimestamp: '2026-12-27T12:34:23Z'
  deletionTimestamp: '2026-12-27T12:34:54Z'
  deletionGracePeriodSeconds: 30
  annotations:
    berth.dev/gang: train
    berth.dev/gang-min: '2'
    berth.dev/gang-topology-required: rack
    berth.dev/gang-when-stuck: restart
    sandbox.berth.dev/stop-after: never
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
  terminationGracePeriodSeconds: 30
  dnsPolicy: ClusterFirst
  nodeName: a0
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
    lastTransitionTime: '2026-12-27T12:34:24Z'
    reason: PreemptionByScheduler
    message: 'berth: Gang default/train was stuck in rack a, and is restarted where
      room is held for it (for f50a6bec-cd78-4ff3-92b9-3535929ef6ba)'
  - type: berth.dev/Record
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: null
    reason: Recorded
    message: '{"version":2,"gangStarted":true,"eviction":{"for":"f50a6bec-cd78-4ff3-92b9-3535929ef6ba","gangSize":2}}'
  - type: Initialized
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-27T12:34:23Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-27T12:34:23Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-27T12:34:23Z'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-27T12:34:23Z'
  startTime: '2026-12-27T12:34:23Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-27T12:34:23Z'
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
  uid: f50a6bec-cd78-4ff3-92b9-3535929ef6ba
  resourceVersion: '276'
  generation: 1
  creationTimestamp: '2026-12-27T12:34:24Z'
  annotations:
    berth.dev/gang: train
    berth.dev/gang-min: '2'
    berth.dev/gang-topology-required: rack
    berth.dev/gang-when-stuck: restart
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
    lastTransitionTime: '2026-12-27T12:34:24Z'
    reason: WaitingForGang
    message: Gang default/train needs 2 members, but only 1 exists that can run.
  - type: berth.dev/Record
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: null
    reason: Recorded
    message: '{"version":2,"writtenWith":"4f756eae","expected":{"room":[{"requests":{"cpu":4000,"pods":1},"nodes":{"b0":1,"b1":1}}],"total":{"cpu":8000,"pods":2},"cause":"release","until":"2026-12-27T12:44:25Z"}}'
  qosClass: Burstable
