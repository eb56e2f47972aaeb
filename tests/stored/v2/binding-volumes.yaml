# writer is placed, and waits for the claim data, which is being provisioned.
# captured: 2026-12-25T20:31:08Z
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
kind: StorageClass
apiVersion: storage.k8s.io/v1
metadata:
  name: slow
  uid: 8862e593-f296-4691-8f20-46e0ae9db53c
  resourceVersion: '570'
  creationTimestamp: '2026-12-25T20:31:07Z'
provisioner: sandbox.berth.dev/disk
parameters:
  delay: 1h
reclaimPolicy: Delete
volumeBindingMode: WaitForFirstConsumer
---
kind: Node
apiVersion: v1
metadata:
  name: n1
  uid: 7f47ca0d-2bf2-48f3-b881-5b6d3cdb73ba
  resourceVersion: '568'
  creationTimestamp: '2026-12-25T20:31:07Z'
  labels:
    kubernetes.io/hostname: n1
    topology.kubernetes.io/zone: a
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
kind: Node
apiVersion: v1
metadata:
  name: n2
  uid: ab90011b-d5d7-4515-955e-aabb2c762a71
  resourceVersion: '569'
  creationTimestamp: '2026-12-25T20:31:07Z'
  labels:
    kubernetes.io/hostname: n2
    topology.kubernetes.io/zone: b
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
kind: PersistentVolumeClaim
apiVersion: v1
metadata:
  name: data
  namespace: default
  uid: 88dbb8f1-13c6-4c63-bada-6384d4ce883f
  resourceVersion: '576'
  creationTimestamp: '2026-12-25T20:31:07Z'
  annotations:
    volume.beta.kubernetes.io/storage-provisioner: sandbox.berth.dev/disk
    volume.kubernetes.io/selected-node: n1
    volume.kubernetes.io/storage-provisioner: sandbox.berth.dev/disk
  finalizers:
  - kubernetes.io/pvc-protection
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 1Gi
  storageClassName: slow
  volumeMode: Filesystem
status:
  phase: Pending
---
kind: Pod
apiVersion: v1
metadata:
  name: writer
  namespace: default
  uid: 00a80f3d-697a-4921-9aa4-661cd7f14c1c
  resourceVersion: '574'
  generation: 1
  creationTimestamp: '2026-12-25T20:31:07Z'
spec:
  volumes:
  - name: data
    persistentVolumeClaim:
      claimName: data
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
    lastTransitionTime: '2026-12-25T20:31:07Z'
    reason: BindingVolumes
    message: Placed on n1, waiting for persistentvolumeclaim "data".
  - type: berth.dev/Record
    status: 'True'
    lastProbeTime: null
    lastTransitionTime: null
    reason: Recorded
    message: '{"version":2,"writtenWith":"f7555053","hold":{"node":"n1","status":"assumed","cause":"release","since":"2026-12-25T20:31:07Z"}}'
  qosClass: Burstable
