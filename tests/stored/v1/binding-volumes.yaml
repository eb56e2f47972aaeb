# writer is placed, and waits for the claim data, which is being provisioned.
# captured: 2026-12-25T19:42:04Z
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
kind: StorageClass
apiVersion: storage.k8s.io/v1
metadata:
  name: slow
  uid: 65578866-cc49-441e-b0c4-a273350d00f8
  resourceVersion: '556'
  creationTimestamp: '2026-12-25T19:42:03Z'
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
  uid: 2954c54b-e3ba-4880-a4ac-edf239cb40e0
  resourceVersion: '554'
  creationTimestamp: '2026-12-25T19:42:03Z'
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
  uid: ebbbf135-4ddf-4f9d-a1ce-b25d39b7613e
  resourceVersion: '555'
  creationTimestamp: '2026-12-25T19:42:03Z'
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
  uid: fe232b00-c444-4e4f-9823-0feeeaafd727
  resourceVersion: '562'
  creationTimestamp: '2026-12-25T19:42:03Z'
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
  uid: 06fcf34b-31f4-4a0a-a41e-e5b3c88eabbd
  resourceVersion: '560'
  generation: 1
  creationTimestamp: '2026-12-25T19:42:03Z'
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
    lastTransitionTime: '2026-12-25T19:42:03Z'
    reason: BindingVolumes
    message: Placed on n1, waiting for persistentvolumeclaim "data".
  qosClass: Burstable
