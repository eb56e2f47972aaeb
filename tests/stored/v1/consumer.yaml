# consumer is bound in the single-use Reservation room, whose status Succeeded has not arrived.
# captured: 2026-12-25T19:42:12Z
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
  uid: 4039ca99-13d1-4440-9264-1ca5c00bfad4
  resourceVersion: '601'
  creationTimestamp: '2026-12-25T19:42:11Z'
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
  creationTimestamp: '2026-12-25T19:42:11Z'
  generation: 1
  name: room
  resourceVersion: '604'
  uid: 0fe04ded-ca2e-4141-8d8f-51918c499679
spec:
  allocateOnce: true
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
  conditions:
  - lastProbeTime: '2026-12-25T19:42:11Z'
    lastTransitionTime: '2026-12-25T19:42:11Z'
    message: ''
    reason: Scheduled
    status: 'True'
    type: Scheduled
  - lastProbeTime: '2026-12-25T19:42:11Z'
    lastTransitionTime: '2026-12-25T19:42:11Z'
    message: ''
    reason: Available
    status: 'True'
    type: Ready
  nodeName: n1
  phase: Available
---
kind: Pod
apiVersion: v1
metadata:
  name: consumer
  namespace: default
  uid: 886a8e99-327e-47ab-b1db-1400469de2bb
  resourceVersion: '607'
  generation: 1
  creationTimestamp: '2026-12-25T19:42:11Z'
  labels:
    owner: room
  annotations:
    berth.dev/reservation-allocated: '{"name":"room","uid":"0fe04ded-ca2e-4141-8d8f-51918c499679"}'
  managedFields:
  - manager: berth
    operation: Update
    apiVersion: v1
    time: '2026-12-25T19:42:11Z'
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
    time: '2026-12-25T19:42:11Z'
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
        cpu: '2'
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
    lastTransitionTime: '2026-12-25T19:42:11Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:42:11Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:42:11Z'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T19:42:11Z'
  startTime: '2026-12-25T19:42:11Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-25T19:42:11Z'
    lastState: {}
    ready: true
    restartCount: 0
    image: pause
    imageID: ''
    started: true
  qosClass: Burstable
