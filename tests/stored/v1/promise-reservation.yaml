# owner is promised room in the reusable Reservation room, whose consumer earlier is terminating.
# captured: 2026-12-25T19:41:27Z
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
  uid: c6c9b2cb-601d-47f5-81c8-92519b041d69
  resourceVersion: '318'
  creationTimestamp: '2026-12-25T19:41:27Z'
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
  creationTimestamp: '2026-12-25T19:41:27Z'
  generation: 1
  name: room
  resourceVersion: '326'
  uid: 6ba9e958-0826-47ec-8536-86e4a1db425d
spec:
  allocateOnce: false
  owners:
  - labelSelector:
      matchLabels:
        owner: room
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
  ttl: 0s
status:
  allocatable:
    cpu: '4'
  allocated:
    cpu: '4'
  conditions:
  - lastProbeTime: '2026-12-25T19:41:27Z'
    lastTransitionTime: '2026-12-25T19:41:27Z'
    message: ''
    reason: Scheduled
    status: 'True'
    type: Scheduled
  - lastProbeTime: '2026-12-25T19:41:27Z'
    lastTransitionTime: '2026-12-25T19:41:27Z'
    message: ''
    reason: Available
    status: 'True'
    type: Ready
  currentOwners:
  - name: earlier
    namespace: default
    uid: 1678c74f-c8a5-4eae-abbc-add654f7ff83
  nodeName: n1
  phase: Available
---
kind: Pod
apiVersion: v1
metadata:
  name: earlier
  namespace: default
  uid: 1678c74f-c8a5-4eae-abbc-add654f7ff83
  resourceVersion: '327'
  generation: 2
  creationTimestamp: '2026-12-25T19:41:27Z'
  deletionTimestamp: '2026-12-25T20:41:27Z'
  deletionGracePeriodSeconds: 3600
  labels:
    owner: room
  annotations:
    berth.dev/reservation-allocated: '{"name":"room","uid":"6ba9e958-0826-47ec-8536-86e4a1db425d"}'
  managedFields:
  - manager: berth
    operation: Update
    apiVersion: v1
    time: '2026-12-25T19:41:27Z'
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          .: {}
          f:owner: {}
      f:spec:
        f:containers:
          k:{"name":"main"}:
            .: {}
            f:image: {}
            f:imagePullPolicy: {}
            f:name: {}
            f:resources:
              .: {}
              f:requests:
                .: {}
                f:cpu: {}
            f:terminationMessagePath: {}
            f:terminationMessagePolicy: {}
        f:dnsPolicy: {}
        f:enableServiceLinks: {}
        f:restartPolicy: {}
        f:schedulerName: {}
        f:securityContext: {}
        f:terminationGracePeriodSeconds: {}
  - manager: berth
    operation: Update
    apiVersion: v1
    time: '2026-12-25T19:41:27Z'
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          k:{"type":"ContainersReady"}:
            .: {}
            f:lastProbeTime: {}
            f:lastTransitionTime: {}
            f:status: {}
            f:type: {}
          k:{"type":"Initialized"}:
            .: {}
            f:lastProbeTime: {}
            f:lastTransitionTime: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastProbeTime: {}
            f:lastTransitionTime: {}
            f:status: {}
            f:type: {}
        f:containerStatuses: {}
        f:phase: {}
        f:startTime: {}
    subresource: status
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
  - type: Initialized
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:27Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:27Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:27Z'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:41:27Z'
  startTime: '2026-12-25T19:41:27Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-25T19:41:27Z'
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
  name: owner
  namespace: default
  uid: 00129457-0731-4d14-a8cf-4770266003c8
  resourceVersion: '329'
  generation: 1
  creationTimestamp: '2026-12-25T19:41:27Z'
  labels:
    owner: room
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
    lastTransitionTime: '2026-12-25T19:41:27Z'
    reason: Pipelined
    message: Promised room on n1 that is being released. Reserved by room (uid 6ba9e958-0826-47ec-8536-86e4a1db425d).
  nominatedNodeName: n1
  qosClass: Burstable
