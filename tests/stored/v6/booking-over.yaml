# The Reservation r is booked over old from an hour on, and has its empty placeholder.
# captured: 2026-12-31T09:34:04Z
kind: Node
apiVersion: v1
metadata:
  name: n1
  uid: cfc8c3c3-03bb-4d81-8690-de909e9b3373
  resourceVersion: '274'
  creationTimestamp: '2026-12-31T09:34:04Z'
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
apiVersion: berth.dev/v1alpha1
kind: Reservation
metadata:
  creationTimestamp: '2026-12-31T09:34:04Z'
  generation: 1
  name: r
  resourceVersion: '286'
  uid: 72b64f14-16b1-4dfe-8bc7-434cf9d3c984
spec:
  allocateOnce: true
  backing: Pod
  evictAtStart: true
  owners:
  - labelSelector:
      matchLabels:
        owner: r
  startsAt: '2026-12-31T10:34:04Z'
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
  ttl: 2d
status:
  allocatable:
    cpu: '4'
  conditions:
  - lastProbeTime: '2026-12-31T09:34:04Z'
    lastTransitionTime: '2026-12-31T09:34:04Z'
    message: ''
    reason: Scheduled
    status: 'True'
    type: Scheduled
  - lastProbeTime: '2026-12-31T09:34:04Z'
    lastTransitionTime: '2026-12-31T09:34:04Z'
    message: It starts at 2026-12-31T10:34:04Z.
    reason: Waiting
    status: 'False'
    type: Ready
  - lastProbeTime: '2026-12-31T09:34:04Z'
    lastTransitionTime: '2026-12-31T09:34:04Z'
    message: ''
    reason: Backed
    status: 'True'
    type: Backed
  nodeName: n1
  phase: Waiting
  victims:
  - name: old
    namespace: default
    uid: 1a35acff-b1c7-4df9-88d9-e5090a04fb7b
---
kind: Pod
apiVersion: v1
metadata:
  name: old
  namespace: default
  uid: 1a35acff-b1c7-4df9-88d9-e5090a04fb7b
  resourceVersion: '276'
  generation: 1
  creationTimestamp: '2026-12-31T09:34:04Z'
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
    lastTransitionTime: '2026-12-31T09:34:04Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-31T09:34:04Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-31T09:34:04Z'
  startTime: '2026-12-31T09:34:04Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-31T09:34:04Z'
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
  name: r-fd48f3d20d
  namespace: default
  uid: 757899eb-3595-4510-93bf-e02c48587d60
  resourceVersion: '285'
  generation: 1
  creationTimestamp: '2026-12-31T09:34:04Z'
  labels:
    berth.dev/operating-mode: Reservation
    berth.dev/placeholder: 'true'
  annotations:
    cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'
    karpenter.sh/do-not-disrupt: 'true'
  ownerReferences:
  - apiVersion: berth.dev/v1alpha1
    kind: Reservation
    name: r
    uid: 72b64f14-16b1-4dfe-8bc7-434cf9d3c984
    controller: true
spec:
  containers:
  - name: placeholder
    image: registry.k8s.io/pause:3.10
    resources:
      requests:
        cpu: '0'
        memory: '0'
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
  nodeName: n1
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
    tolerationSeconds: 300
  - key: node.kubernetes.io/unreachable
    operator: Exists
    effect: NoExecute
    tolerationSeconds: 300
  priority: 0
  enableServiceLinks: false
  preemptionPolicy: PreemptLowerPriority
status:
  phase: Running
  conditions:
  - type: Initialized
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-31T09:34:04Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-31T09:34:04Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-31T09:34:04Z'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-31T09:34:04Z'
  startTime: '2026-12-31T09:34:04Z'
  containerStatuses:
  - name: placeholder
    state:
      running:
        startedAt: '2026-12-31T09:34:04Z'
    lastState: {}
    ready: true
    restartCount: 0
    image: registry.k8s.io/pause:3.10
    imageID: ''
    started: true
  qosClass: BestEffort
