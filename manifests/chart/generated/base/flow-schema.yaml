---
# Generated from manifests/flow-schema.yaml by `python -m tests.chart`. Do not edit.
# Without this the Lease shares a priority level with Berth's Bindings, and queues behind them.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: berth-leader-election
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 200
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: berth, namespace: berth-system}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [get, create, update]
          namespaces: [berth-system]
---
# The level that service accounts share lends most of its seats while it is idle. One namespace's
# hanging Bindings would fill the rest. This keeps more seats than Berth gives one namespace.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: berth
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 60
    lendablePercent: 0
    limitResponse:
      type: Queue
      queuing: {queues: 16, handSize: 6, queueLengthLimit: 50}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: berth
spec:
  priorityLevelConfiguration: {name: berth}
  matchingPrecedence: 8000
  distinguisherMethod: {type: ByNamespace}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: berth, namespace: berth-system}
      resourceRules:
        - apiGroups: ["*"]
          resources: ["*"]
          verbs: ["*"]
          namespaces: ["*"]
          clusterScope: true
