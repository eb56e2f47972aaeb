# A minimal stand-in, for clusters without Koordinator. Install it with `kubectl create`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podgroups.scheduling.sigs.k8s.io
  annotations:
    api-approved.kubernetes.io: unapproved, a stand-in
spec:
  group: scheduling.sigs.k8s.io
  scope: Namespaced
  names:
    kind: PodGroup
    listKind: PodGroupList
    plural: podgroups
    singular: podgroup
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: MinMember
      type: integer
      jsonPath: .spec.minMember
    - name: Running
      type: integer
      jsonPath: .status.running
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A gang, as Koordinator declares one.
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              minMember:
                type: integer
              minResources:
                type: object
                additionalProperties:
                  x-kubernetes-int-or-string: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
