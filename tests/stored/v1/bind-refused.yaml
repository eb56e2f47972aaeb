# preemptor evicted a pod that has since gone, and then its Binding was refused.
# captured: 2026-12-25T19:42:08Z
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
  uid: d6748db8-cb8e-415d-ae5e-ba228f8544ca
  resourceVersion: '578'
  generation: 1
  creationTimestamp: '2026-12-25T19:42:07Z'
value: 1000
preemptionPolicy: PreemptLowerPriority
---
kind: Node
apiVersion: v1
metadata:
  name: n1
  uid: dd342f60-1478-4f4a-9e02-d6348763e04a
  resourceVersion: '577'
  creationTimestamp: '2026-12-25T19:42:07Z'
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
  uid: e7f020cc-2aac-4916-8c86-868f2fa27cab
  resourceVersion: '592'
  generation: 1
  creationTimestamp: '2026-12-25T19:42:07Z'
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
    lastTransitionTime: '2026-12-25T19:42:07Z'
    reason: SchedulerError
    message: 'PodBindFailure: binding to node n1 failed: injected 403'
  qosClass: Burstable
