# A minimal stand-in, for clusters without Koordinator. Install it with `kubectl create`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: reservations.scheduling.koordinator.sh
spec:
  group: scheduling.koordinator.sh
  scope: Cluster
  names:
    kind: Reservation
    listKind: ReservationList
    plural: reservations
    singular: reservation
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Node
      type: string
      jsonPath: .status.nodeName
    schema:
      openAPIV3Schema:
        description: A Reservation, as Koordinator declares one.
        type: object
        properties:
          spec:
            type: object
            properties:
              template:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              owners:
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
              ttl:
                type: string
              expires:
                type: string
                format: date-time
              allocateOnce:
                type: boolean
                default: true
              allocatePolicy:
                type: string
                enum:
                - Aligned
                - Restricted
              preAllocation:
                type: boolean
              preAllocationPolicy:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              unschedulable:
                type: boolean
              taints:
                type: array
                items:
                  type: object
                  properties:
                    key:
                      type: string
                    value:
                      type: string
                    effect:
                      type: string
                    timeAdded:
                      type: string
                  required:
                  - key
                  - effect
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
