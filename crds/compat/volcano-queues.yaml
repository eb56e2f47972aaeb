# A minimal stand-in, for clusters without Volcano. Install it with `kubectl create`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queues.scheduling.volcano.sh
spec:
  group: scheduling.volcano.sh
  scope: Cluster
  names:
    kind: Queue
    listKind: QueueList
    plural: queues
    singular: queue
    shortNames:
    - q
  versions:
  - name: v1beta1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Parent
      type: string
      jsonPath: .spec.parent
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A queue, as Volcano declares one.
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              weight:
                type: integer
              parent:
                type: string
              reclaimable:
                type: boolean
              capability:
                type: object
                additionalProperties:
                  x-kubernetes-int-or-string: true
              deserved:
                type: object
                additionalProperties:
                  x-kubernetes-int-or-string: true
              guarantee:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  resource:
                    type: object
                    additionalProperties:
                      x-kubernetes-int-or-string: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
