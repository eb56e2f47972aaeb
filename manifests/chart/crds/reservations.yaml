---
# Generated from crds/reservations.yaml by `python -m tests.chart`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: reservations.berth.dev
spec:
  group: berth.dev
  scope: Cluster
  names:
    kind: Reservation
    listKind: ReservationList
    plural: reservations
    singular: reservation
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
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Node
      type: string
      jsonPath: .status.nodeName
    - name: TTL
      type: string
      jsonPath: .spec.ttl
    - name: Expires
      type: string
      jsonPath: .spec.expires
    - name: Starts
      type: string
      jsonPath: .spec.startsAt
      priority: 1
    - name: Owner
      type: string
      jsonPath: .status.currentOwners[0].name
      priority: 1
    - name: Why
      type: string
      jsonPath: .status.conditions[?(@.status=="False")].message
      priority: 1
    schema:
      openAPIV3Schema:
        description: Room on one node, held for the pods that own it.
        type: object
        required:
        - spec
        properties:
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
                description: A pod template that says what room to hold and where. No pod is run from
                  it. spec.nodeName pins it; an omitted spec.schedulerName means Berth; metadata.namespace
                  scopes its affinity and its queue.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              owners:
                description: Who may consume it. A pod needs to match one item, and all that the item
                  sets.
                type: array
                minItems: 1
                maxItems: 256
                items:
                  description: One kind of owner.
                  type: object
                  minProperties: 1
                  properties:
                    object:
                      description: Pods by namespace, name or UID. An omitted field matches any.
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
                      description: Pods by an owner reference, or by their Deployment. An omitted
                        field matches any.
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
                      description: Pods by label, in any namespace unless object.namespace is set
                        too.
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
                description: How long it lasts, such as 90m or 2d, from startsAt or else from its
                  creation. 0s is for ever. With neither ttl nor expires it lasts 24h.
                type: string
                maxLength: 64
                pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h|d|w))+)$
              expires:
                description: When it ends. This wins over ttl.
                type: string
                format: date-time
              startsAt:
                description: Books the room from this time. Until then it is Waiting, and its room
                  is lent to pods that will end in time.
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
                description: Whether its first consumer ends it. If not, room returns to it as consumers
                  leave.
                type: boolean
                default: true
              allocatePolicy:
                description: Aligned, the default, lets an owner spill into the node's free room.
                  Restricted keeps all consumers within what is reserved.
                type: string
                enum:
                - Aligned
                - Restricted
              backing:
                description: Pod keeps a placeholder pod in the room, so that other schedulers and
                  autoscalers see it. Needs allocateOnce.
                type: string
                enum:
                - None
                - Pod
              unschedulable:
                description: Keeps the room but takes no new consumers.
                type: boolean
              taints:
                description: Keep off the owners whose reservation-affinity annotation does not tolerate
                  them.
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
                description: Not supported. A Reservation that sets it says so and holds no room.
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
            default: {}
            properties:
              phase:
                description: Pending until it is placed, Waiting until startsAt, then Available. Succeeded
                  and Failed are final.
                type: string
                enum:
                - Pending
                - Waiting
                - Available
                - Succeeded
                - Failed
                default: Pending
              nodeName:
                description: Where the room is.
                type: string
              nominatedNodeName:
                description: Where room that is being released is promised to it, while it is Pending.
                type: string
              devices:
                description: The DRA devices that it holds. No claim is allocated for them.
                type: array
                maxItems: 128
                items:
                  type: object
                  required: [driver, pool, device]
                  properties:
                    driver:
                      description: The driver that publishes the device.
                      type: string
                    pool:
                      description: The device's pool.
                      type: string
                    device:
                      description: The device's name in its pool.
                      type: string
                    shared:
                      description: It holds a share of the device, and not all of it.
                      type: boolean
                    consumedCapacity:
                      description: The share's part of each capacity.
                      type: object
                      additionalProperties:
                        type: string
                    adminAccess:
                      description: It is for admin access, which takes nothing.
                      type: boolean
              allocatable:
                description: The room that it holds.
                type: object
                maxProperties: 64
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  x-kubernetes-int-or-string: true
                  pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
              allocated:
                description: What its consumers request of those resources. With Aligned it may be
                  more.
                type: object
                maxProperties: 64
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  x-kubernetes-int-or-string: true
                  pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
              currentOwners:
                description: Its consumers.
                type: array
                items:
                  description: One pod.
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
              victims:
                description: The pods that it was booked over, with evictAtStart.
                type: array
                items:
                  description: One pod.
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
              conditions:
                description: Why it is in this phase.
                type: array
                items:
                  description: One condition.
                  type: object
                  properties:
                    type:
                      description: Scheduled, Ready, Displaced, Resized, Backed or NodeSchedulable.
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
