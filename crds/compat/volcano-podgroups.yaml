# A minimal stand-in, for clusters without Volcano. Install it with `kubectl create`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podgroups.scheduling.volcano.sh
spec:
  group: scheduling.volcano.sh
  scope: Namespaced
  names:
    kind: PodGroup
    listKind: PodGroupList
    plural: podgroups
    singular: podgroup
    shortNames:
    - pg
  versions:
  - name: v1beta1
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
        description: A gang, as Volcano declares one.
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              minMember:
                type: integer
              minTaskMember:
                type: object
                additionalProperties:
                  type: integer
              minResources:
                type: object
                additionalProperties:
                  x-kubernetes-int-or-string: true
              queue:
                type: string
              networkTopology:
                type: object
                x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
