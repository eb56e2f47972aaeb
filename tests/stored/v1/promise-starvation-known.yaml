# large has a hold against starvation, and running states that it ends in two hours.
# captured: 2026-12-25T19:41:31Z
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
  uid: f794f34e-d80c-49d6-a3b8-e4fb4b31d429
  resourceVersion: '340'
  creationTimestamp: '2026-12-25T19:41:30Z'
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
  name: large
  namespace: default
  uid: dacc0547-ecc3-410f-9d2b-55d75d26b64c
  resourceVersion: '348'
  generation: 1
  creationTimestamp: '2026-12-25T19:41:30Z'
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
    lastTransitionTime: '2026-12-25T19:41:30Z'
    reason: Pipelined
    message: 'Promised room on n1 as running work ends. Expected start: 2026-12-25T21:41:30Z.'
  nominatedNodeName: n1
  qosClass: Burstable
---
kind: Pod
apiVersion: v1
metadata:
  name: running
  namespace: default
  uid: c1bca724-1227-4af6-91a7-a51f7d3344f2
  resourceVersion: '344'
  generation: 1
  creationTimestamp: '2026-12-25T19:41:30Z'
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
    lastTransitionTime: '2026-12-25T19:41:30Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:30Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:30Z'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:30Z'
  startTime: '2026-12-25T19:41:30Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-25T19:41:30Z'
    lastState: {}
    ready: true
    restartCount: 0
    image: pause
    imageID: ''
    started: true
  qosClass: Burstable
