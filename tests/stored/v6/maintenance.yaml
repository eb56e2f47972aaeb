# The window w starts in an hour and lasts two days. It will evict old.
# captured: 2026-12-31T09:33:56Z
kind: Node
apiVersion: v1
metadata:
  name: n1
  uid: 9a520fd8-7ac3-42f6-be0c-3ff7b53e3b3c
  resourceVersion: '260'
  creationTimestamp: '2026-12-31T09:33:56Z'
  labels:
    kubernetes.io/hostname: n1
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
apiVersion: berth.dev/v1alpha1
kind: MaintenanceWindow
metadata:
  creationTimestamp: '2026-12-31T09:33:56Z'
  generation: 1
  name: w
  resourceVersion: '264'
  uid: 904a4abb-28fd-4e88-a2b3-5cdf64cef1e1
spec:
  duration: 2d
  evict: true
  nodeSelector:
    matchLabels:
      rack: a
  startsAt: '2026-12-31T10:33:56Z'
status:
  conditions:
  - lastProbeTime: '2026-12-31T09:33:56Z'
    lastTransitionTime: '2026-12-31T09:33:56Z'
    message: 'It has not started. Pods and Reservations in the way: 1.'
    reason: Pending
    status: 'False'
    type: Drained
  emptyAt: '2026-12-31T10:33:56Z'
  inTheWay:
  - kind: Pod
    name: old
    namespace: default
    node: n1
    reason: ToBeEvicted
    until: '2026-12-31T10:33:56Z'
  nodes: 1
  phase: Pending
  remaining: 1
---
kind: Pod
apiVersion: v1
metadata:
  name: old
  namespace: default
  uid: efd77038-085d-4079-a506-51e0b788c8a2
  resourceVersion: '262'
  generation: 1
  creationTimestamp: '2026-12-31T09:33:56Z'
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
  restartPolicy: Always
  terminationGracePeriodSeconds: 30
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
    lastTransitionTime: '2026-12-31T09:33:56Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-31T09:33:56Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-31T09:33:56Z'
  startTime: '2026-12-31T09:33:56Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-31T09:33:56Z'
    lastState: {}
    ready: true
    restartCount: 0
    image: pause
    imageID: ''
    started: true
  qosClass: Burstable
