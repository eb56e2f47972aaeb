---
# Generated from manifests/quota.yaml by `python -m tests.chart`. Do not edit.
# GKE admits pods of a system priority class only in a namespace with a quota of this scope.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: berth
  namespace: berth-system
spec:
  hard:
    pods: "100"
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-cluster-critical]}
