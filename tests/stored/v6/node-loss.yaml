# The Reservation r has onNodeLoss: Replace. Its node is cordoned, and there is no other.
# captured: 2026-12-31T09:34:11Z
kind: Node
apiVersion: v1
metadata:
  name: n1
  uid: a3d35c56-a685-45d9-a4e5-bd44b743987d
  resourceVersion: '305'
  creationTimestamp: '2026-12-31T09:34:11Z'
  labels:
    kubernetes.io/hostname: n1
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
apiVersion: berth.dev/v1alpha1
kind: Reservation
metadata:
  creationTimestamp: '2026-12-31T09:34:11Z'
  generation: 1
  name: r
  resourceVersion: '306'
  uid: f1c7b100-4477-4bbc-9f6a-9afc904430df
spec:
  allocateOnce: true
  onNodeLoss: Replace
  owners:
  - labelSelector:
      matchLabels:
        owner: r
  template:
    metadata: {}
    spec:
      containers:
      - image: pause
        name: main
        resources:
          requests:
            cpu: '4'
      schedulerName: berth
status:
  allocatable:
    cpu: '4'
  conditions:
  - lastProbeTime: '2026-12-31T09:34:11Z'
    lastTransitionTime: '2026-12-31T09:34:11Z'
    message: ''
    reason: Scheduled
    status: 'True'
    type: Scheduled
  - lastProbeTime: '2026-12-31T09:34:11Z'
    lastTransitionTime: '2026-12-31T09:34:11Z'
    message: ''
    reason: Available
    status: 'True'
    type: Ready
  - lastProbeTime: '2026-12-31T09:34:11Z'
    lastTransitionTime: '2026-12-31T09:34:11Z'
    message: Node n1 is cordoned. It cannot move until another node has room.
    reason: NodeUnschedulable
    status: 'False'
    type: NodeSchedulable
  nodeName: n1
  phase: Available
