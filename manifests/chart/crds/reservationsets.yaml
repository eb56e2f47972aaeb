---
# Generated from crds/reservationsets.yaml by `python -m tests.chart`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: reservationsets.berth.dev
spec:
  group: berth.dev
  scope: Cluster
  names:
    kind: ReservationSet
    listKind: ReservationSetList
    plural: reservationsets
    singular: reservationset
    categories:
    - berth
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
      scale:
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
    additionalPrinterColumns:
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Replicas
      type: integer
      jsonPath: .spec.replicas
    - name: Placed
      type: integer
      jsonPath: .status.placed
    - name: Available
      type: integer
      jsonPath: .status.available
    - name: Starts
      type: string
      jsonPath: .spec.template.spec.startsAt
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Why
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        description: A number of equal Reservations, placed all or none.
        type: object
        required:
        - spec
        x-kubernetes-validations:
        - rule: self.metadata.name.size() <= 63
          message: the name may have at most 63 characters, since members carry it as a label
        properties:
          spec:
            description: How many of what.
            type: object
            required:
            - template
            properties:
              replicas:
                description: How many Reservations. Those that a scale-up adds are placed all or none,
                  too.
                type: integer
                minimum: 0
                maximum: 5000
                default: 1
              topologyKey:
                description: A node label, such as a rack, whose value all members share.
                type: string
                maxLength: 317
              template:
                description: What each Reservation is.
                type: object
                required:
                - spec
                properties:
                  metadata:
                    description: Copied to each Reservation.
                    type: object
                    properties:
                      labels:
                        description: Its labels.
                        type: object
                        additionalProperties:
                          type: string
                      annotations:
                        description: Its annotations.
                        type: object
                        additionalProperties:
                          type: string
                  spec:
                    description: What to hold, for whom, and for how long.
                    type: object
                    required:
                    - template
                    - owners
                    x-kubernetes-validations:
                    - rule: '!has(self.backing) || self.backing != ''Pod'' || self.allocateOnce'
                      message: 'backing: Pod needs allocateOnce: true'
                    - rule: '!has(self.startsAt) || !has(self.expires) || self.startsAt < self.expires'
                      message: expires must be after startsAt
                    - rule: '!has(self.evictAtStart) || !self.evictAtStart || has(self.startsAt)'
                      message: evictAtStart needs startsAt
                    properties:
                      template:
                        description: A pod template that says what room to hold and where. No pod
                          is run from it. spec.nodeName pins it; an omitted spec.schedulerName means
                          Berth; metadata.namespace scopes its affinity and its queue.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      owners:
                        description: Who may consume it. A pod needs to match one item, and all that
                          the item sets.
                        type: array
                        minItems: 1
                        maxItems: 256
                        items:
                          description: One kind of owner.
                          type: object
                          minProperties: 1
                          properties:
                            object:
                              description: Pods by namespace, name or UID. An omitted field matches
                                any.
                              type: object
                              properties:
                                namespace:
                                  description: The pod's namespace.
                                  type: string
                                name:
                                  description: The pod's name.
                                  type: string
                                uid:
                                  description: The pod's UID.
                                  type: string
                                apiVersion:
                                  description: Ignored.
                                  type: string
                                kind:
                                  description: Ignored.
                                  type: string
                                resourceVersion:
                                  description: Ignored.
                                  type: string
                                fieldPath:
                                  description: Ignored.
                                  type: string
                            controller:
                              description: Pods by an owner reference, or by their Deployment. An
                                omitted field matches any.
                              type: object
                              properties:
                                apiVersion:
                                  description: The controller's API version.
                                  type: string
                                kind:
                                  description: The controller's kind.
                                  type: string
                                namespace:
                                  description: The controller's namespace.
                                  type: string
                                name:
                                  description: The controller's name.
                                  type: string
                                uid:
                                  description: The controller's UID. Not compared for a Deployment.
                                  type: string
                                controller:
                                  description: Whether the reference must be the controlling one.
                                  type: boolean
                                blockOwnerDeletion:
                                  description: Ignored.
                                  type: boolean
                            labelSelector:
                              description: Pods by label, in any namespace unless object.namespace
                                is set too.
                              type: object
                              properties:
                                matchLabels:
                                  description: Labels that the pod must have.
                                  type: object
                                  maxProperties: 64
                                  additionalProperties:
                                    type: string
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  type: array
                                  maxItems: 64
                                  items:
                                    description: One requirement.
                                    type: object
                                    required:
                                    - key
                                    - operator
                                    properties:
                                      key:
                                        description: The label.
                                        type: string
                                      operator:
                                        description: In, NotIn, Exists or DoesNotExist.
                                        type: string
                                      values:
                                        description: The values, for In and NotIn.
                                        type: array
                                        items:
                                          type: string
                      ttl:
                        description: How long it lasts, such as 90m or 2d, from startsAt or else
                          from its creation. 0s is for ever. With neither ttl nor expires it lasts
                          24h.
                        type: string
                        maxLength: 64
                        pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h|d|w))+)$
                      expires:
                        description: When it ends. This wins over ttl.
                        type: string
                        format: date-time
                      startsAt:
                        description: Books the room from this time. Until then it is Waiting, and
                          its room is lent to pods that will end in time.
                        type: string
                        format: date-time
                      evictAtStart:
                        description: Books the room over running pods if none is free. They are warned at once, and
                          evicted in time for startsAt.
                        type: boolean
                      onNodeLoss:
                        description: What happens when its node is deleted after it has started. Failed, the
                          default, ends it. Replace places it again.
                        type: string
                        enum:
                        - Failed
                        - Replace
                      allocateOnce:
                        description: Whether its first consumer ends it. If not, room returns to it
                          as consumers leave.
                        type: boolean
                        default: true
                      allocatePolicy:
                        description: Aligned, the default, lets an owner spill into the node's free
                          room. Restricted keeps all consumers within what is reserved.
                        type: string
                        enum:
                        - Aligned
                        - Restricted
                      backing:
                        description: Pod keeps a placeholder pod in the room, so that other schedulers
                          and autoscalers see it. Needs allocateOnce.
                        type: string
                        enum:
                        - None
                        - Pod
                      unschedulable:
                        description: Keeps the room but takes no new consumers.
                        type: boolean
                      taints:
                        description: Keep off the owners whose reservation-affinity annotation does
                          not tolerate them.
                        type: array
                        maxItems: 64
                        items:
                          description: One taint.
                          type: object
                          required:
                          - key
                          - effect
                          properties:
                            key:
                              description: The key.
                              type: string
                            value:
                              description: The value.
                              type: string
                            effect:
                              description: PreferNoSchedule is ignored, and nothing is evicted.
                              type: string
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                            timeAdded:
                              description: Ignored.
                              type: string
                              format: date-time
                      preAllocation:
                        description: Not supported. A Reservation that sets it says so and holds no
                          room.
                        type: boolean
                      preAllocationPolicy:
                        description: Not supported.
                        type: object
                        properties:
                          mode:
                            description: Ignored.
                            type: string
                          enableMultiple:
                            description: Ignored.
                            type: boolean
          status:
            description: Written by Berth.
            type: object
            properties:
              phase:
                description: The earliest phase that a member is in.
                type: string
                enum:
                - Pending
                - Waiting
                - Available
                - Succeeded
                - Failed
              replicas:
                description: Members that exist.
                type: integer
              placed:
                description: Members that are Waiting or Available.
                type: integer
              available:
                description: Members that are Available.
                type: integer
              message:
                description: Why it is not placed.
                type: string
