# What `berth explain`, `jobs`, `nodes`, `holds`, `queues` and `usage` read. It shows every pod's
# spec, environment variables included, in every namespace. To grant it:
#
#   kubectl create clusterrolebinding berth-viewers --clusterrole=berth-viewer --group=GROUP
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-viewer
rules:
- apiGroups: [""]
  resources: [events, limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes,
    pods]
  verbs: [get, list]
- apiGroups: [berth.dev]
  resources: [flavors, maintenancewindows, queues, reservations, reservationsets,
    schedulerstatuses, topologies, usages]
  verbs: [get, list]
- apiGroups: [storage.k8s.io]
  resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
  verbs: [list]
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates,
    resourceslices]
  verbs: [get, list]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list]
- apiGroups: [scheduling.k8s.io, node.k8s.io]
  resources: [priorityclasses, runtimeclasses]
  verbs: [list]
- apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io, scheduling.koordinator.sh]
  resources: [podgroups, queues, reservations]
  verbs: [list]
- apiGroups: [scheduling.sigs.k8s.io, scheduling.k8s.io]
  resources: [podgroups]
  verbs: [list]
- apiGroups: [kueue.x-k8s.io, kai.scheduler, topology.volcano.sh]
  resources: [hypernodes, topologies]
  verbs: [list]
- apiGroups: [apps, batch, jobset.x-k8s.io, leaderworkerset.x-k8s.io, kubeflow.org,
    trainer.kubeflow.org, ray.io, sparkoperator.k8s.io]
  resources: [jaxjobs, jobs, jobsets, leaderworkersets, mpijobs, paddlejobs, pytorchjobs,
    rayclusters, rayjobs, replicasets, sparkapplications, statefulsets, tfjobs, trainjobs,
    xgboostjobs]
  verbs: [get, list]
- apiGroups: [trainer.kubeflow.org]
  resources: [clustertrainingruntimes, trainingruntimes]
  verbs: [list]
