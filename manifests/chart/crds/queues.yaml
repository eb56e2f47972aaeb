---
# Generated from crds/queues.yaml by `python -m tests.chart`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queues.berth.dev
spec:
  group: berth.dev
  scope: Cluster
  names:
    kind: Queue
    listKind: QueueList
    plural: queues
    singular: queue
    categories:
    - berth
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Parent
      type: string
      jsonPath: .spec.parent
    - name: Weight
      type: integer
      jsonPath: .spec.weight
    - name: Allocated
      type: string
      jsonPath: .status.summary.allocated
    - name: Pipelined
      type: string
      jsonPath: .status.summary.pipelined
    - name: Pending
      type: string
      jsonPath: .status.summary.pending
    - name: Share
      type: string
      jsonPath: .status.summary.share
      priority: 1
    - name: Problem
      type: string
      jsonPath: .status.problem
    - name: Warning
      type: string
      jsonPath: .status.warning
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A team's entitlement to the cluster. Pods join it by the label berth.dev/queue.
        type: object
        properties:
          spec:
            description: Its place in the tree and its entitlement.
            type: object
            default: {}
            properties:
              parent:
                description: The queue above it, whose share it divides with its siblings.
                type: string
                maxLength: 253
              deserved:
                description: What it can always get, by reclaiming if need be. Others may borrow what
                  it does not use.
                type: object
                maxProperties: 64
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  x-kubernetes-int-or-string: true
                  minimum: 0
                  pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
              limit:
                description: The most that it and the queues below it may hold. An omitted resource
                  has no limit.
                type: object
                maxProperties: 64
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  x-kubernetes-int-or-string: true
                  minimum: 0
                  pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
              flavors:
                description: Its quota on the nodes of single Flavors, beside the totals.
                type: array
                maxItems: 64
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name:
                      description: A Flavor, or "default" for the nodes that no Flavor matches.
                      type: string
                      minLength: 1
                      maxLength: 253
                    deserved:
                      description: What it can always get there. An omitted resource goes by the total.
                      type: object
                      maxProperties: 64
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        x-kubernetes-int-or-string: true
                        minimum: 0
                        pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                    limit:
                      description: The most that it and the queues below it may hold there.
                      type: object
                      maxProperties: 64
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        x-kubernetes-int-or-string: true
                        minimum: 0
                        pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
              minRuntime:
                description: How long a job of it or of the queues below it runs before its minimum
                  may be evicted, such as 30m. A queue below may set less, but not more.
                type: string
                pattern: ^(0|([0-9]{1,12}(\.[0-9]{1,9})?(ms|s|m|h|d|w)){1,8})$
              maxRuntime:
                description: How long a job of it or of the queues below it counts as running, such
                  as 2d. One that runs longer is evicted only when another job waits for its room.
                  A queue below may set less, but not more.
                type: string
                pattern: ^([0-9]{1,12}(\.[0-9]{1,9})?(ms|s|m|h|d|w)){1,8}$
              movable:
                description: Whether its pods, and those of the queues below it, may be moved to make
                  room for a larger job. The pod annotation berth.dev/movable overrides it.
                type: boolean
              budget:
                description: What it and the queues below it may use in each period. Past that, new
                  jobs wait for the next.
                type: object
                required: [period, hours]
                properties:
                  period:
                    description: Such as 24h or 7d. Days begin at midnight UTC, and weeks on Monday.
                    type: string
                    pattern: ^([0-9]{1,12}(\.[0-9]{1,9})?(ms|s|m|h|d|w)){1,8}$
                  hours:
                    description: Resource-hours, by resource.
                    type: object
                    maxProperties: 64
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      x-kubernetes-int-or-string: true
                      minimum: 0
                      pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
              weight:
                description: Its part of the surplus, beside its siblings' weights.
                type: integer
                minimum: 1
                maximum: 65535
                default: 1
              reclaimable:
                description: Whether other queues may evict its pods while it is over its share.
                type: boolean
                default: true
              namespaces:
                description: The namespaces whose pods may use it and the queues below it. Omitted,
                  all may.
                type: array
                maxItems: 10000
                items:
                  type: string
                  maxLength: 63
          status:
            description: Written by Berth. The amounts include the queues below it.
            type: object
            properties:
              allocated:
                description: What its bound pods and Reservations take.
                type: object
                maxProperties: 64
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  x-kubernetes-int-or-string: true
                  pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
              pipelined:
                description: What is promised to its pipelined pods.
                type: object
                maxProperties: 64
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  x-kubernetes-int-or-string: true
                  pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
              pending:
                description: What its waiting pods ask for.
                type: object
                maxProperties: 64
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  x-kubernetes-int-or-string: true
                  pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
              share:
                description: What it is entitled to, given what every queue asks for.
                type: object
                maxProperties: 64
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  x-kubernetes-int-or-string: true
                  pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
              flavors:
                description: The same amounts for each flavor, if there are Flavors.
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name:
                      description: The flavor.
                      type: string
                    allocated:
                      description: What its bound pods and Reservations take there.
                      type: object
                      maxProperties: 64
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        x-kubernetes-int-or-string: true
                        pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                    pipelined:
                      description: What is promised there.
                      type: object
                      maxProperties: 64
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        x-kubernetes-int-or-string: true
                        pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                    pending:
                      description: What its waiting pods that could run there ask for.
                      type: object
                      maxProperties: 64
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        x-kubernetes-int-or-string: true
                        pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                    share:
                      description: What it is entitled to there.
                      type: object
                      maxProperties: 64
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        x-kubernetes-int-or-string: true
                        pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
              summary:
                description: The amounts as text, for the printer columns.
                type: object
                properties:
                  allocated:
                    description: What its bound pods and Reservations take.
                    type: string
                  pipelined:
                    description: What is promised to its pipelined pods.
                    type: string
                  pending:
                    description: What its waiting pods ask for.
                    type: string
                  share:
                    description: What it is entitled to, given what every queue asks for.
                    type: string
              problem:
                description: Why it is not usable, such as a cycle of parents.
                type: string
              warning:
                description: What looks wrong in its spec, such as a resource that no node has.
                type: string
