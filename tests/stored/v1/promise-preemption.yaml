# preemptor is promised the room of victim, which it has evicted.
# captured: 2026-12-25T19:41:15Z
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
kind: PriorityClass
apiVersion: scheduling.k8s.io/v1
metadata:
  name: high
  uid: 4129620c-d97e-432d-be75-a229947d2da9
  resourceVersion: '252'
  generation: 1
  creationTimestamp: '2026-12-25T19:41:14Z'
value: 1000
preemptionPolicy: PreemptLowerPriority
---
kind: Node
apiVersion: v1
metadata:
  name: n1
  uid: 2625399d-f4db-473a-87a7-7b2154142748
  resourceVersion: '251'
  creationTimestamp: '2026-12-25T19:41:14Z'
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
  uid: 32898c3a-7f72-4b8b-b583-60de88c6d56f
  resourceVersion: '258'
  generation: 1
  creationTimestamp: '2026-12-25T19:41:14Z'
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
    lastTransitionTime: '2026-12-25T19:41:14Z'
    reason: Pipelined
    message: Promised room on n1 by preemption.
  nominatedNodeName: n1
  qosClass: Burstable
---
kind: Pod
apiVersion: v1
metadata:
  name: victim
  namespace: default
  uid: b4ffff90-3299-48f3-bcd5-c0475b1f63b9
  resourceVersion: '261'
  generation: 2
  creationTimestamp: '2026-12-25T19:41:14Z'
  deletionTimestamp: '2026-12-25T20:41:14Z'
  deletionGracePeriodSeconds: 3600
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
    lastTransitionTime: '2026-12-25T19:41:14Z'
    reason: PreemptionByScheduler
    message: 'berth: Preempted by pod default/preemptor on node n1 (for 32898c3a-7f72-4b8b-b583-60de88c6d56f)'
  - type: Initialized
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:14Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:14Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:14Z'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:14Z'
  startTime: '2026-12-25T19:41:14Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-25T19:41:14Z'
    lastState: {}
    ready: true
    restartCount: 0
    image: pause
    imageID: ''
    started: true
  qosClass: Burstable
