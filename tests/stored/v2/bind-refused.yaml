# preemptor evicted a pod that has since gone, and then its Binding was refused.
# captured: 2026-12-25T20:31:12Z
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
kind: PriorityClass
apiVersion: scheduling.k8s.io/v1
metadata:
  name: high
  uid: 990b5fe0-8282-414a-bce0-f300aca5e6b3
  resourceVersion: '591'
  generation: 1
  creationTimestamp: '2026-12-25T20:31:11Z'
value: 1000
preemptionPolicy: PreemptLowerPriority
---
kind: Node
apiVersion: v1
metadata:
  name: n1
  uid: 1f5e0ab7-7a71-41d2-9359-2dc5934fb980
  resourceVersion: '590'
  creationTimestamp: '2026-12-25T20:31:11Z'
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
  uid: a573fc58-00a8-43e1-a247-466476baf6c0
  resourceVersion: '605'
  generation: 1
  creationTimestamp: '2026-12-25T20:31:11Z'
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
    lastTransitionTime: '2026-12-25T20:31:11Z'
    reason: SchedulerError
    message: 'PodBindFailure: binding to node n1 failed: injected 403'
  - type: berth.dev/Record
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: null
    reason: Recorded
    message: '{"version":2,"writtenWith":"7b588080","failedStep":"binding"}'
  qosClass: Burstable
