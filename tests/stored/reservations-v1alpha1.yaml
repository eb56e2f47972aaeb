# Objects as clusters hold them. Every later Berth must read these: add to them, never edit them.
apiVersion: berth.dev/v1alpha1
kind: Reservation
metadata:
  name: s-0
  uid: r-uid
  resourceVersion: "7"
  creationTimestamp: "2027-01-01T00:00:00Z"
  labels:
    berth.dev/queue: research
    berth.dev/reservation-order: "-3"
    berth.dev/reservation-set: s
    koordinator.sh/priority: "5"
  annotations:
    berth.dev/template-revision: 0123456789ab
    berth.dev/reservation-restricted-options: '{"resources":["cpu"]}'
    node.koordinator.sh/reservation: '{"resources":{"cpu":"500m"},"reservedCPUs":"0"}'
  ownerReferences:
    - {apiVersion: berth.dev/v1alpha1, kind: ReservationSet, name: s, uid: s-uid, controller: true}
spec:
  template:
    metadata: {namespace: team, labels: {app: web}}
    spec:
      schedulerName: berth
      containers:
        - name: main
          resources: {requests: {cpu: 2}, limits: {memory: 1Gi}}
  owners:
    - object: {apiVersion: v1, kind: Pod, namespace: team, name: p, uid: p-uid, resourceVersion: "1", fieldPath: x}
    - controller: {apiVersion: batch/v1, kind: Job, namespace: team, name: j, uid: j-uid, controller: true, blockOwnerDeletion: true}
      labelSelector:
        matchLabels: {app: web}
        matchExpressions: [{key: tier, operator: In, values: [gold]}]
  ttl: 12h
  startsAt: "2027-01-04T09:00:00Z"
  expires: "2027-01-05T09:00:00Z"
  allocateOnce: true
  allocatePolicy: Restricted
  backing: Pod
  unschedulable: true
  taints: [{key: k, value: v, effect: NoSchedule, timeAdded: "2027-01-01T00:00:00Z"}]
  preAllocation: false
  preAllocationPolicy: {mode: Default, enableMultiple: false}
status:
  phase: Available
  nodeName: n1
  nominatedNodeName: n2
  allocatable: {cpu: "2", memory: 1Gi}
  allocated: {cpu: 1500m}
  currentOwners: [{namespace: team, name: p, uid: p-uid}]
  conditions:
    - type: Resized
      status: "False"
      reason: InsufficientRoom
      message: It cannot grow.
      lastProbeTime: "2027-01-04T09:00:00Z"
      lastTransitionTime: "2027-01-04T09:00:00Z"
---
apiVersion: berth.dev/v1alpha1
kind: ReservationSet
metadata: {name: s, uid: s-uid, resourceVersion: "8", creationTimestamp: "2027-01-01T00:00:00Z"}
spec:
  replicas: 8
  topologyKey: rack
  template:
    metadata: {labels: {a: b}, annotations: {c: d}}
    spec:
      template: {spec: {schedulerName: second, containers: [{name: main}]}}
      owners: [{object: {namespace: team}}]
      startsAt: "2027-01-04T09:00:00Z"
      ttl: 24h
status: {phase: Waiting, replicas: 8, placed: 7, available: 1, message: Why not.}
---
apiVersion: v1
kind: Pod
metadata:
  name: warm
  namespace: team
  uid: warm-uid
  resourceVersion: "9"
  creationTimestamp: "2027-01-01T00:00:00Z"
  labels: {berth.dev/operating-mode: Reservation, berth.dev/reservation-order: "2"}
  annotations:
    berth.dev/reservation-owners: '[{"object":{"namespace":"team"}}]'
    berth.dev/reservation-current-owner: '{"namespace": "team", "name": "p", "uid": "p-uid"}'
    berth.dev/reservation-allocated: '{"name":"s-0","uid":"r-uid"}'
  managedFields:
    - manager: kubectl
      fieldsV1: {"f:metadata": {"f:annotations": {"f:berth.dev/reservation-owners": {}}}}
spec: {nodeName: n1, containers: [{name: main}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: p
  namespace: team
  uid: p-uid
  resourceVersion: "10"
  creationTimestamp: "2027-01-01T00:00:00Z"
  annotations:
    berth.dev/exact-match-reservation: '{"resourceNames":["cpu"]}'
    berth.dev/reservation-affinity: |
      {"name": "s-0", "reservationSelector": {"app": "web"},
       "tolerations": [{"key": "k", "operator": "Equal", "value": "v", "effect": "NoSchedule"}],
       "requiredDuringSchedulingIgnoredDuringExecution": {"reservationSelectorTerms": [
         {"matchExpressions": [{"key": "tier", "operator": "Exists"}]}]}}
spec: {containers: [{name: main}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: s-0-0123456789
  namespace: team
  uid: placeholder-uid
  resourceVersion: "11"
  creationTimestamp: "2027-01-01T00:00:00Z"
  labels: {berth.dev/operating-mode: Reservation, berth.dev/placeholder: "true"}
  ownerReferences:
    - {apiVersion: berth.dev/v1alpha1, kind: Reservation, name: s-0, uid: r-uid, controller: true}
spec: {nodeName: n1, containers: [{name: placeholder}]}
