# The gang train reached its minimum of 2 and lost train-1. Its spare, train-2, says that it started.
# captured: 2026-12-25T19:41:58Z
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
  uid: 8353356f-c5a2-4cc9-acaa-a9954a7d80aa
  resourceVersion: '499'
  creationTimestamp: '2026-12-25T19:41:56Z'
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
  name: train-0
  namespace: default
  uid: 4ead7ffb-1b33-4ab7-b365-ae517978b5c6
  resourceVersion: '508'
  generation: 1
  creationTimestamp: '2026-12-25T19:41:56Z'
  annotations:
    berth.dev/gang: train
    berth.dev/gang-min: '2'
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
  - type: Initialized
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:56Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:56Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:56Z'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:56Z'
  startTime: '2026-12-25T19:41:56Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-25T19:41:56Z'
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
  uid: 20a4ddcb-5c34-4382-be7a-dc9beb29496d
  resourceVersion: '511'
  generation: 1
  creationTimestamp: '2026-12-25T19:41:56Z'
  annotations:
    berth.dev/gang: train
    berth.dev/gang-min: '2'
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
    lastTransitionTime: '2026-12-25T19:41:56Z'
    reason: Unschedulable
    message: '0/1 nodes are available: 1 Insufficient cpu. Its gang has started.'
  qosClass: Burstable
