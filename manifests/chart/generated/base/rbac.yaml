---
# Generated from manifests/rbac.yaml by `python -m tests.chart`. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: berth-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth
  namespace: berth-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth
rules:
  # Reading: everything that placement depends on.
  - apiGroups: [""]
    resources: [namespaces, nodes, pods, persistentvolumes, persistentvolumeclaims]
    verbs: [get, list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csidrivers, csinodes, csistoragecapacities, volumeattachments]
    verbs: [get, list, watch]
  - apiGroups: [berth.dev, scheduling.koordinator.sh, scheduling.volcano.sh, scheduling.x-k8s.io]
    resources: [reservations, reservationsets, queues, podgroups]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.sigs.k8s.io, scheduling.k8s.io]
    resources: [podgroups]
    verbs: [get, list, watch]
  - apiGroups: [resource.k8s.io]
    resources:
      [deviceclasses, devicetaintrules, resourceslices, resourceclaims, resourceclaimtemplates]
    verbs: [get, list, watch]
  - apiGroups: [berth.dev]
    resources: [flavors, maintenancewindows, usages]
    verbs: [get, list, watch]
  - apiGroups: [berth.dev, kueue.x-k8s.io, kai.scheduler, topology.volcano.sh]
    resources: [topologies, hypernodes]
    verbs: [get, list, watch]
  # The kinds that gangs are inferred from, or that have a deadline.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [get, list, watch]
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainjobs]
    verbs: [get, list, watch]
  - apiGroups: [leaderworkerset.x-k8s.io]
    resources: [leaderworkersets]
    verbs: [get, list, watch]
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs, mpijobs, tfjobs, xgboostjobs, paddlejobs, jaxjobs]
    verbs: [get, list, watch]
  - apiGroups: [ray.io]
    resources: [rayclusters, rayjobs]
    verbs: [get, list, watch]
  # Other owners: for a minimum that they state, or the scheduler that an empty PodGroup is for.
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets]
    verbs: [get]
  - apiGroups: [batch.volcano.sh]
    resources: [jobs]
    verbs: [get]
  - apiGroups: [sparkoperator.k8s.io]
    resources: [sparkapplications]
    verbs: [get]
  # To notice when another project's CRDs come and go.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]

  # Binding, and saying why a pod waits.
  - apiGroups: [""]
    resources: [pods/binding]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [persistentvolumes, persistentvolumeclaims]
    verbs: [update]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  # Allocating devices. From Kubernetes 1.36 that takes the right to resourceclaims/binding too.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/status, resourceclaims/binding]
    verbs: [update, patch]
  # Its finalizer, and the claims of extended resources. policy.yaml allows nothing else with these.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [create, update, patch, delete]
  # Evicting. The Eviction API is for maintenance, moves and strict disruption budgets.
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  # Creating placeholders and claiming operating pods. policy.yaml allows nothing else with these.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, patch]

  - apiGroups: [berth.dev, scheduling.koordinator.sh, scheduling.volcano.sh, scheduling.x-k8s.io]
    resources: [reservations/status, reservationsets/status, queues/status, podgroups/status]
    verbs: [patch]
  - apiGroups: [berth.dev]
    resources: [flavors/status, maintenancewindows/status]
    verbs: [patch]
  - apiGroups: [berth.dev]
    resources: [usages]
    verbs: [create, patch, delete]
  - apiGroups: [berth.dev]
    resources: [schedulerstatuses]
    verbs: [create, patch]
  - apiGroups: [scheduling.sigs.k8s.io, scheduling.k8s.io]
    resources: [podgroups/status]
    verbs: [patch]
  # Volcano's and Koordinator's PodGroups have no status subresource.
  - apiGroups: [scheduling.volcano.sh, scheduling.sigs.k8s.io]
    resources: [podgroups]
    verbs: [patch]
  # Keeping the members of a ReservationSet, and clearing ended Reservations away.
  - apiGroups: [berth.dev]
    resources: [reservations]
    verbs: [create, patch, delete]
  - apiGroups: [scheduling.koordinator.sh]
    resources: [reservations]
    verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth}
subjects:
  - {kind: ServiceAccount, name: berth, namespace: berth-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: berth
  namespace: berth-system
rules:
  # Each instance has a Lease named after its scheduler name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, watch, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth
  namespace: berth-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth}
subjects:
  - {kind: ServiceAccount, name: berth, namespace: berth-system}
