---
# Generated from crds/flavors.yaml by `python -m tests.chart`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: flavors.berth.dev
spec:
  group: berth.dev
  scope: Cluster
  names:
    kind: Flavor
    listKind: FlavorList
    plural: flavors
    singular: flavor
    categories:
    - berth
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Nodes
      type: integer
      jsonPath: .status.nodes
    - name: Warning
      type: string
      jsonPath: .status.warning
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A kind of node, such as those with one GPU model, for which Queues have quota.
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            required: [nodeLabels]
            properties:
              nodeLabels:
                description: >-
                  The labels that its nodes have. A node that several Flavors match belongs to the
                  one with the most labels. Nodes that none matches form the flavor "default".
                type: object
                minProperties: 1
                maxProperties: 16
                additionalProperties:
                  type: string
                  maxLength: 63
          status:
            description: Written by Berth.
            type: object
            properties:
              nodes:
                description: How many nodes belong to it.
                type: integer
              warning:
                description: Set if another Flavor matches some of the same nodes.
                type: string
