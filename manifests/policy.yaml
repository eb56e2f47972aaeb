# RBAC cannot narrow "create pods" or "patch pods", either of which is enough to take a cluster
# over. This does: Berth may create inert placeholders, and claim operating pods, and no more.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: by-berth
      expression: request.userInfo.username == 'system:serviceaccount:berth-system:berth'
  variables:
    # Keep it equal to reservations.placeholderImage in config.yaml.
    - name: image
      expression: "'registry.k8s.io/pause:3.10'"
    - name: claims
      expression: |-
        ['berth.dev/reservation-current-owner',
         'scheduling.koordinator.sh/reservation-current-owner']
    - name: before
      expression: oldObject.metadata.?annotations.orValue({})
    - name: after
      expression: object.metadata.?annotations.orValue({})
  validations:
    - message: Berth may create only the placeholder of a Reservation or of a gang
      expression: |-
        request.operation != 'CREATE' || (
          object.metadata.?labels['berth.dev/placeholder'].orValue('') == 'true' &&
          object.metadata.?ownerReferences.orValue([]).exists(o, o.kind in ['Reservation', 'Pod']))
    - message: a placeholder's image must be the one that the ValidatingAdmissionPolicy names
      expression: |-
        request.operation != 'CREATE' || object.spec.containers.all(c, c.image == variables.image)
    - message: a placeholder may have no commands, credentials, volumes or privileges
      expression: |-
        request.operation != 'CREATE' || (
          size(object.spec.containers) == 1 &&
          !has(object.spec.initContainers) &&
          !has(object.spec.volumes) &&
          !has(object.spec.resourceClaims) &&
          !object.spec.?automountServiceAccountToken.orValue(true) &&
          !object.spec.?hostNetwork.orValue(false) &&
          !object.spec.?hostPID.orValue(false) &&
          !object.spec.?hostIPC.orValue(false) &&
          object.spec.?securityContext.?runAsNonRoot.orValue(false) &&
          object.spec.containers.all(c,
            !has(c.command) && !has(c.args) && !has(c.env) && !has(c.envFrom) &&
            !has(c.lifecycle) && !has(c.livenessProbe) && !has(c.readinessProbe) &&
            !has(c.startupProbe) &&
            c.?securityContext.?runAsNonRoot.orValue(true) &&
            !c.?securityContext.?allowPrivilegeEscalation.orValue(true) &&
            !c.?securityContext.?capabilities.?add.hasValue()))
    - message: Berth may change only a pod's reservation-current-owner annotation
      expression: |-
        request.operation != 'UPDATE' || (
          object.spec == oldObject.spec &&
          object.metadata.?labels == oldObject.metadata.?labels &&
          object.metadata.?finalizers == oldObject.metadata.?finalizers &&
          object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
          variables.before.all(key, key in variables.claims || key in variables.after) &&
          variables.after.all(key, key in variables.claims ||
            (key in variables.before && variables.before[key] == variables.after[key])))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth
spec:
  policyName: berth
  validationActions: [Deny]
---
# Berth may make and delete the claims of extended resources, and otherwise only set a finalizer.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-claims
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [resource.k8s.io]
        apiVersions: [v1]
        resources: [resourceclaims]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: by-berth
      expression: request.userInfo.username == 'system:serviceaccount:berth-system:berth'
  variables:
    - name: otherFinalizers
      expression: |-
        [oldObject, object].map(claim, claim.metadata.?finalizers.orValue([])
          .filter(name, name != 'resource.kubernetes.io/delete-protection'))
  validations:
    - message: Berth may create and delete only the claims of a pod's extended resources
      expression: |-
        request.operation == 'UPDATE' ||
        (request.operation == 'CREATE' ? object : oldObject).metadata
          .?annotations['resource.kubernetes.io/extended-resource-claim'].hasValue()
    - message: Berth may change only a claim's delete-protection finalizer
      expression: |-
        request.operation != 'UPDATE' || (
          variables.otherFinalizers[0] == variables.otherFinalizers[1] &&
          object.metadata.?labels == oldObject.metadata.?labels &&
          object.metadata.?annotations == oldObject.metadata.?annotations &&
          object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-claims
spec:
  policyName: berth-claims
  validationActions: [Deny]
---
# A stand-in from crds/compat/ would take the schema and versions from a real project's CRD.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-stand-ins
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        resources: [customresourcedefinitions]
        operations: [UPDATE]
        resourceNames:
          - podgroups.scheduling.volcano.sh
          - queues.scheduling.volcano.sh
          - podgroups.scheduling.x-k8s.io
          - podgroups.scheduling.sigs.k8s.io
          - reservations.scheduling.koordinator.sh
  variables:
    - name: standIn
      expression: |-
        [oldObject, object].map(crd, crd.spec.versions.exists(version,
        version.?schema.?openAPIV3Schema.?description.orValue('').endsWith(' declares one.')))
  validations:
    - expression: variables.standIn[0] || !variables.standIn[1]
      message: this cluster has the real CRD, which Berth's stand-in must not replace
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-stand-ins
spec:
  policyName: berth-stand-ins
  validationActions: [Deny]
