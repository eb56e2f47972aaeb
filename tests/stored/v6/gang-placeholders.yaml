# The leader etl-0 waits for its minResources, with a placeholder for each of two members.
# captured: 2026-12-31T09:34:30Z
kind: Node
apiVersion: v1
metadata:
  name: n1
  uid: 09f9c295-3e17-4687-9c4e-452464a7c457
  resourceVersion: '395'
  creationTimestamp: '2026-12-31T09:34:30Z'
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
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata:
  creationTimestamp: '2026-12-31T09:34:30Z'
  generation: 2
  name: etl
  namespace: default
  resourceVersion: '399'
  uid: 8e53413d-d756-41ed-92ad-f70ec44fd120
spec:
  minMember: 1
  minResources:
    cpu: '7'
    pods: '3'
status:
  conditions:
  - lastTransitionTime: '2026-12-31T09:34:30Z'
    message: 'Gang default/etl needs minResources of cpu=7. The nodes that it can use have less to spare: Insufficient cpu. The nodes that it may use could never hold the gang, even with nothing else there.'
    reason: NotEnoughResources
    status: 'True'
    type: Unschedulable
  failed: 0
  phase: Inqueue
  running: 0
  succeeded: 0
---
kind: Pod
apiVersion: v1
metadata:
  name: etl-0
  namespace: default
  uid: 3b956ea5-b395-4f68-8f42-e957098e30ca
  resourceVersion: '398'
  generation: 1
  creationTimestamp: '2026-12-31T09:34:30Z'
  annotations:
    scheduling.k8s.io/group-name: etl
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
    lastTransitionTime: '2026-12-31T09:34:30Z'
    reason: Unschedulable
    message: 'Gang default/etl needs minResources of cpu=7. The nodes that it can use have less to spare: Insufficient cpu. The nodes that it may use could never hold the gang, even with nothing else there.'
  - type: berth.dev/Record
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: null
    reason: Recorded
    message: '{"version":2,"writtenWith":"459a792f","tooLarge":true}'
  qosClass: Burstable
---
kind: Pod
apiVersion: v1
metadata:
  name: etl-0-placeholder-a208df3f-0
  namespace: default
  uid: 2316f66b-f3bd-4337-bcf0-e844e279782f
  resourceVersion: '403'
  generation: 1
  creationTimestamp: '2026-12-31T09:34:30Z'
  labels:
    berth.dev/placeholder: 'true'
  annotations:
    berth.dev/reservation-affinity: '{"name": "-"}'
  ownerReferences:
  - apiVersion: v1
    kind: Pod
    name: etl-0
    uid: 3b956ea5-b395-4f68-8f42-e957098e30ca
    controller: true
spec:
  containers:
  - name: placeholder
    image: registry.k8s.io/pause:3.10
    resources:
      limits:
        cpu: '3'
      requests:
        cpu: '3'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    imagePullPolicy: IfNotPresent
    securityContext:
      capabilities:
        drop:
        - ALL
      allowPrivilegeEscalation: false
  restartPolicy: Always
  terminationGracePeriodSeconds: 0
  dnsPolicy: ClusterFirst
  automountServiceAccountToken: false
  securityContext:
    runAsUser: 65535
    runAsNonRoot: true
    seccompProfile:
      type: RuntimeDefault
  schedulerName: berth
  tolerations:
  - key: node.kubernetes.io/not-ready
    operator: Exists
    effect: NoExecute
  - key: node.kubernetes.io/unreachable
    operator: Exists
    effect: NoExecute
  priority: 0
  enableServiceLinks: false
  preemptionPolicy: PreemptLowerPriority
status:
  phase: Pending
  conditions:
  - type: PodScheduled
    observedGeneration: 1
    status: 'False'
    lastProbeTime: null
    lastTransitionTime: '2026-12-31T09:34:30Z'
    reason: Unschedulable
    message: It stands for a pod that etl-0 will bring, and is never bound.
  qosClass: Burstable
---
kind: Pod
apiVersion: v1
metadata:
  name: etl-0-placeholder-a208df3f-1
  namespace: default
  uid: da061f9e-7188-4c0a-911e-cf98821e9809
  resourceVersion: '404'
  generation: 1
  creationTimestamp: '2026-12-31T09:34:30Z'
  labels:
    berth.dev/placeholder: 'true'
  annotations:
    berth.dev/reservation-affinity: '{"name": "-"}'
  ownerReferences:
  - apiVersion: v1
    kind: Pod
    name: etl-0
    uid: 3b956ea5-b395-4f68-8f42-e957098e30ca
    controller: true
spec:
  containers:
  - name: placeholder
    image: registry.k8s.io/pause:3.10
    resources:
      limits:
        cpu: '3'
      requests:
        cpu: '3'
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    imagePullPolicy: IfNotPresent
    securityContext:
      capabilities:
        drop:
        - ALL
      allowPrivilegeEscalation: false
  restartPolicy: Always
  terminationGracePeriodSeconds: 0
  dnsPolicy: ClusterFirst
  automountServiceAccountToken: false
  securityContext:
    runAsUser: 65535
    runAsNonRoot: true
    seccompProfile:
      type: RuntimeDefault
  schedulerName: berth
  tolerations:
  - key: node.kubernetes.io/not-ready
    operator: Exists
    effect: NoExecute
  - key: node.kubernetes.io/unreachable
    operator: Exists
    effect: NoExecute
  priority: 0
  enableServiceLinks: false
  preemptionPolicy: PreemptLowerPriority
status:
  phase: Pending
  conditions:
  - type: PodScheduled
    observedGeneration: 1
    status: 'False'
    lastProbeTime: null
    lastTransitionTime: '2026-12-31T09:34:30Z'
    reason: Unschedulable
    message: It stands for a pod that etl-0 will bring, and is never bound.
  qosClass: Burstable
