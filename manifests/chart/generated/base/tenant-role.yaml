---
# Generated from manifests/tenant-role.yaml by `python -m tests.chart`. Do not edit.
# What `berth jobs`, `queues` and `usage` read outside a tenant's own namespace. None of it names
# a pod. It is granted to nobody until you bind it:
#
#   kubectl create clusterrolebinding berth-tenants --clusterrole=berth-tenant --group=GROUP
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-tenant
rules:
  - apiGroups: [berth.dev]
    resources: [flavors, queues, schedulerstatuses, usages]
    verbs: [get, list]
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues]
    verbs: [get, list]
