apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../crds
  - rbac.yaml
  - tenant-role.yaml
  - policy.yaml
  - flow-schema.yaml
  - quota.yaml
  - deployment.yaml
# The ConfigMap's name carries a hash of the file, so a change to it rolls the replicas.
configMapGenerator:
  - name: berth
    namespace: berth-system
    files: [config.yaml]
# No image is published. Build one from the Dockerfile, and name it here.
images:
  - name: berth-scheduler
    newName: berth-scheduler
    newTag: 0.1.0
