# The leader serve-0-0 runs, and the other node of its rack is held for its worker.
# captured: 2026-12-27T12:34:23Z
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
  resourceVersion: '244'
  creationTimestamp: '2026-12-27T12:34:21Z'
  labels:
    kubernetes.io/hostname: a1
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
kind: Pod
apiVersion: v1
metadata:
  name: serve-0-0
  namespace: default
  uid: ac1a118a-c99e-42b1-9891-fb07e0b7e4e8
  resourceVersion: '250'
  generation: 1
  creationTimestamp: '2026-12-27T12:34:22Z'
  labels:
    leaderworkerset.sigs.k8s.io/group-index: '0'
    leaderworkerset.sigs.k8s.io/name: serve
    leaderworkerset.sigs.k8s.io/worker-index: '0'
  annotations:
    leaderworkerset.sigs.k8s.io/exclusive-topology: rack
    leaderworkerset.sigs.k8s.io/size: '2'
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
  - type: Initialized
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-27T12:34:22Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-27T12:34:22Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-27T12:34:22Z'
  - type: berth.dev/Record
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: null
    reason: Recorded
    message: '{"version":2,"gangStarted":true,"expected":{"room":[{"requests":{"cpu":4000,"pods":1},"nodes":{"a1":1}}],"total":{"cpu":8000,"pods":2},"cause":"release"}}'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-27T12:34:22Z'
  startTime: '2026-12-27T12:34:22Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-27T12:34:22Z'
    lastState: {}
    ready: true
    restartCount: 0
    image: pause
    imageID: ''
    started: true
  qosClass: Burstable
