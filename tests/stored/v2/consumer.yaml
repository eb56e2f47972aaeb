# consumer is bound in the single-use Reservation room, whose status Succeeded has not arrived.
# captured: 2026-12-25T20:31:15Z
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
  uid: 5050b36c-080b-489d-950a-5cdb747b40d6
  resourceVersion: '615'
  creationTimestamp: '2026-12-25T20:31:14Z'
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
  creationTimestamp: '2026-12-25T20:31:14Z'
  generation: 1
  name: room
  resourceVersion: '618'
  uid: 78cffb73-2299-4c00-a40e-2a5d4c460a5f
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
  - lastProbeTime: '2026-12-25T20:31:14Z'
    lastTransitionTime: '2026-12-25T20:31:14Z'
    message: ''
    reason: Scheduled
    status: 'True'
    type: Scheduled
  - lastProbeTime: '2026-12-25T20:31:14Z'
    lastTransitionTime: '2026-12-25T20:31:14Z'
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
  uid: 72082dcc-320a-4093-9e82-d9115d0727cb
  resourceVersion: '623'
  generation: 1
  creationTimestamp: '2026-12-25T20:31:14Z'
  labels:
    owner: room
  annotations:
    berth.dev/reservation-allocated: '{"name":"room","uid":"78cffb73-2299-4c00-a40e-2a5d4c460a5f"}'
  managedFields:
  - manager: berth
    operation: Update
    apiVersion: v1
    time: '2026-12-25T20:31:14Z'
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
    time: '2026-12-25T20:31:14Z'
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
    lastTransitionTime: '2026-12-25T20:31:14Z'
  - type: ContainersReady
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T20:31:14Z'
  - type: Ready
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T20:31:14Z'
  - type: berth.dev/Record
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: null
    reason: Recorded
    message: '{"version":2,"writtenWith":"25cbfc4f","hold":{"node":"n1","status":"binding","cause":"release","since":"2026-12-25T20:31:14Z","source":{"name":"room","uid":"78cffb73-2299-4c00-a40e-2a5d4c460a5f","prefix":"berth.dev/"}}}'
  - type: PodScheduled
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: '2026-12-25T20:31:14Z'
  startTime: '2026-12-25T20:31:14Z'
  containerStatuses:
  - name: main
    state:
      running:
        startedAt: '2026-12-25T20:31:14Z'
    lastState: {}
    ready: true
    restartCount: 0
    image: pause
    imageID: ''
    started: true
  qosClass: Burstable
