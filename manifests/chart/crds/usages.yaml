---
# Generated from crds/usages.yaml by `python -m tests.chart`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: usages.berth.dev
spec:
  group: berth.dev
  scope: Cluster
  names:
    kind: Usage
    listKind: UsageList
    plural: usages
    singular: usage
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Until
      type: string
      jsonPath: .spec.until
    schema:
      openAPIV3Schema:
        description: >-
          Written by Berth: the resource-hours that some of the queues used on one day.
          `berth usage` adds them up.
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            required: [day, part, since, until]
            # It is replaced as a whole, so that managedFields does not list every queue.
            x-kubernetes-map-type: atomic
            properties:
              day:
                description: The day, in UTC.
                type: string
                format: date
              part:
                description: Which of the day's objects this is. A queue's name decides its part.
                type: integer
                minimum: 0
              since:
                description: The first instant that is counted here.
                type: string
                format: date-time
              until:
                description: All use before this is counted, here or in another day's object.
                type: string
                format: date-time
              queues:
                description: By name. Amounts are in cores, bytes or units.
                type: object
                additionalProperties:
                  type: object
                  properties:
                    hours:
                      description: By flavor and resource, without the queues below it.
                      type: object
                      additionalProperties:
                        type: object
                        additionalProperties: {type: number, minimum: 0}
                    recent:
                      description: The decayed mean of what it and the queues below it have held.
                      type: object
                      additionalProperties: {type: number, minimum: 0}
                    budget:
                      description: What it and the queues below it have used in its budget's period.
                      type: object
                      required: [periodSeconds, periodStart]
                      properties:
                        periodSeconds:
                          description: The length of the period.
                          type: number
                        periodStart:
                          description: When the period began.
                          type: string
                          format: date-time
                        hours:
                          description: By resource.
                          type: object
                          additionalProperties: {type: number, minimum: 0}
