# owner is promised room in the reusable Reservation room, whose consumer earlier is terminating.
# captured: 2026-12-25T20:30:33Z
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
kind: Node
apiVersion: v1
metadata:
  name: n1
  uid: c66ac59f-3dd2-4a88-8ddb-7a8001e070d1
  resourceVersion: '318'
  creationTimestamp: '2026-12-25T20:30:32Z'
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
  creationTimestamp: '2026-12-25T20:30:32Z'
  generation: 1
  name: room
  resourceVersion: '327'
  uid: 41b196f1-92d2-456d-898d-9429c1e1c8fa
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
  - lastProbeTime: '2026-12-25T20:30:32Z'
    lastTransitionTime: '2026-12-25T20:30:32Z'
    message: ''
    reason: Scheduled
    status: 'True'
    type: Scheduled
  - lastProbeTime: '2026-12-25T20:30:32Z'
    lastTransitionTime: '2026-12-25T20:30:32Z'
    message: ''
    reason: Available
    status: 'True'
    type: Ready
  currentOwners:
  - name: earlier
    namespace: default
    uid: cda33d72-b946-407f-b564-d98de0ea4197
  nodeName: n1
  phase: Available
---
kind: Pod
apiVersion: v1
metadata:
  name: earlier
  namespace: default
  uid: cda33d72-b946-407f-b564-d98de0ea4197
  resourceVersion: '328'
  generation: 2
  creationTimestamp: '2026-12-25T20:30:32Z'
  deletionTimestamp: '2026-12-25T21:30:32Z'
  deletionGracePeriodSeconds: 3600
  labels:
    owner: room
  annotations:
    berth.dev/reservation-allocated: '{"name":"room","uid":"41b196f1-92d2-456d-898d-9429c1e1c8fa"}'
  managedFields:
  - manager: berth
    operation: Update
    apiVersion: v1
    time: '2026-12-25T20:30:32Z'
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
    time: '2026-12-25T20:30:32Z'
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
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
          k:{"type":"berth.dev/Record"}:
            .: {}
            f:lastProbeTime: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:reason: {}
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
    lastTransitionTime: '2026-12-25T20:30:32Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T20:30:32Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T20:30:32Z'
  - type: berth.dev/Record
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: null
    reason: Recorded
    message: '{"version":2,"writtenWith":"25cbfc4f","hold":{"node":"n1","status":"binding","cause":"release","since":"2026-12-25T20:30:32Z","source":{"name":"room","uid":"41b196f1-92d2-456d-898d-9429c1e1c8fa","prefix":"berth.dev/"}}}'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T20:30:32Z'
  startTime: '2026-12-25T20:30:32Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-25T20:30:32Z'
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
  uid: 97cc26f7-e2a7-4843-be70-fc70eb472102
  resourceVersion: '330'
  generation: 1
  creationTimestamp: '2026-12-25T20:30:32Z'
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
    lastTransitionTime: '2026-12-25T20:30:32Z'
    reason: Pipelined
    message: Promised room on n1 that is being released. Reserved by room (uid 41b196f1-92d2-456d-898d-9429c1e1c8fa).
  - type: berth.dev/Record
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: null
    reason: Recorded
    message: '{"version":2,"writtenWith":"203203e5","hold":{"node":"n1","status":"pipelined","cause":"release","source":{"name":"room","uid":"41b196f1-92d2-456d-898d-9429c1e1c8fa","prefix":"berth.dev/"}}}'
  nominatedNodeName: n1
  qosClass: Burstable
