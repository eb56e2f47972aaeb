---
# Generated from crds/maintenancewindows.yaml by `python -m tests.chart`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: maintenancewindows.berth.dev
spec:
  group: berth.dev
  scope: Cluster
  names:
    kind: MaintenanceWindow
    listKind: MaintenanceWindowList
    plural: maintenancewindows
    singular: maintenancewindow
    categories:
    - berth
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
    - name: Starts
      type: string
      jsonPath: .spec.startsAt
    - name: Duration
      type: string
      jsonPath: .spec.duration
    - name: Nodes
      type: integer
      jsonPath: .status.nodes
    - name: Remaining
      type: integer
      jsonPath: .status.remaining
    - name: Empty at
      type: string
      jsonPath: .status.emptyAt
    - name: Why
      type: string
      jsonPath: .status.conditions[?(@.status=="False")].message
      priority: 1
    schema:
      openAPIV3Schema:
        description: A time for which some nodes are kept empty. Until then they take only work
          that will have ended, or that accepts eviction.
        type: object
        required: [spec]
        properties:
          spec:
            description: Which nodes, and when.
            type: object
            required: [nodeSelector, duration]
            properties:
              nodeSelector:
                description: A label selector for the nodes. An empty one selects all.
                type: object
                properties:
                  matchLabels:
                    description: Labels that the nodes must have.
                    type: object
                    maxProperties: 64
                    additionalProperties:
                      type: string
                  matchExpressions:
                    description: Requirements that the nodes must meet.
                    type: array
                    maxItems: 64
                    items:
                      description: One requirement.
                      type: object
                      required: [key, operator]
                      properties:
                        key:
                          description: The label's key.
                          type: string
                        operator:
                          description: How the label relates to the values.
                          type: string
                          enum: [In, NotIn, Exists, DoesNotExist]
                        values:
                          description: The values, for In and NotIn.
                          type: array
                          maxItems: 10000
                          items:
                            type: string
              startsAt:
                description: When it starts. By default, when it is created.
                type: string
                format: date-time
              duration:
                description: How long it lasts, such as 4h or 2d.
                type: string
                pattern: ^([0-9]{1,12}(\.[0-9]{1,9})?(ms|s|m|h|d|w)){1,8}$
              evict:
                description: Whether the pods that are left are evicted in time for the start. Gangs
                  go whole, disruption budgets are honoured, and DaemonSet and static pods stay.
                type: boolean
          status:
            description: Written by Berth.
            type: object
            properties:
              phase:
                description: Pending, Active, Finished or Invalid.
                type: string
              nodes:
                description: How many nodes it selects.
                type: integer
              remaining:
                description: How many pods and Reservations are in its way.
                type: integer
              emptyAt:
                description: When the nodes are expected to be empty. Absent if that is not known.
                type: string
                format: date-time
              inTheWay:
                description: The 32 of them that are expected to go last.
                type: array
                items:
                  description: One pod or Reservation.
                  type: object
                  properties:
                    kind:
                      description: Pod or Reservation.
                      type: string
                    namespace:
                      description: The pod's namespace.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    node:
                      description: Its node.
                      type: string
                    reason:
                      description: NoKnownEnd, EndsLater, ToBeEvicted, DisruptionBudget,
                        EvictionRefused, Terminating or CannotMove.
                      type: string
                    until:
                      description: When it is expected to be gone. Absent if that is not known.
                      type: string
                      format: date-time
              conditions:
                description: Drained, which is True while it is Active and its nodes are empty.
                type: array
                items:
                  description: One condition.
                  type: object
                  properties:
                    type:
                      description: Drained.
                      type: string
                    status:
                      description: True or False.
                      type: string
                    reason:
                      description: Why, in a word.
                      type: string
                    message:
                      description: Why, in a sentence.
                      type: string
                    lastProbeTime:
                      description: The same as lastTransitionTime.
                      type: string
                      format: date-time
                    lastTransitionTime:
                      description: When its status or reason last changed.
                      type: string
                      format: date-time
