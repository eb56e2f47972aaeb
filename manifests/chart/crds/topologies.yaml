---
# Generated from crds/topologies.yaml by `python -m tests.chart`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: topologies.berth.dev
spec:
  group: berth.dev
  scope: Cluster
  names:
    kind: Topology
    listKind: TopologyList
    plural: topologies
    singular: topology
    categories:
    - berth
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Widest
      type: string
      jsonPath: .spec.levels[0].nodeLabel
    - name: Narrowest
      type: string
      jsonPath: .spec.levels[-1:].nodeLabel
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: The levels of the cluster's network, which gangs name to be kept together.
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            required: [levels]
            properties:
              levels:
                description: >-
                  Widest first, such as zone, block and rack. A domain is the whole path of a
                  node's values, so rack 1 of block 1 is not rack 1 of block 2.
                type: array
                minItems: 1
                maxItems: 16
                items:
                  type: object
                  required: [nodeLabel]
                  properties:
                    nodeLabel:
                      description: The node label whose value names the node's domain at this level.
                      type: string
                      maxLength: 317
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                x-kubernetes-validations:
                - rule: self.all(a, self.exists_one(b, a.nodeLabel == b.nodeLabel))
                  message: each level needs a nodeLabel of its own
                - rule: >-
                    self.all(a, a.nodeLabel != 'kubernetes.io/hostname')
                    || self[size(self) - 1].nodeLabel == 'kubernetes.io/hostname'
                  message: kubernetes.io/hostname can only be the last level
