---
# Generated from crds/schedulerstatuses.yaml by `python -m tests.chart`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: schedulerstatuses.berth.dev
spec:
  group: berth.dev
  scope: Cluster
  names:
    kind: SchedulerStatus
    listKind: SchedulerStatusList
    plural: schedulerstatuses
    singular: schedulerstatus
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Names
      type: string
      jsonPath: .status.configuration.schedulerNames
    - name: Pool
      type: string
      jsonPath: .status.configuration.nodeSelector
    - name: Updated
      type: date
      jsonPath: .status.updatedAt
    schema:
      openAPIV3Schema:
        description: >-
          Written by the leader of each instance of Berth, for the commands. It names no pod and no
          namespace, so every tenant may read it.
        type: object
        required: [status]
        properties:
          status:
            type: object
            required: [configuration, updatedAt]
            # It is replaced as a whole, so that managedFields does not list every job.
            x-kubernetes-map-type: atomic
            properties:
              configuration:
                description: What the instance runs with, in the keys of the configuration file.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              updatedAt:
                description: When it was written. A leader renews it every minute.
                type: string
                format: date-time
              jobs:
                description: The waiting jobs at the front of each queue.
                type: array
                items:
                  type: object
                  required: [pod, queue, position]
                  properties:
                    pod:
                      description: The UID of the job's first waiting pod.
                      type: string
                    queue:
                      description: The queue that it waits in.
                      type: string
                    position:
                      description: Its place in that queue, from 1.
                      type: integer
                      minimum: 1
                    expectedStart:
                      description: Absent if the run times that are known give none.
                      type: string
                      format: date-time
              queues:
                description: >-
                  By name, the status of each queue that has no Queue of berth.dev to show it: the
                  implicit default one, and Volcano's.
                type: object
                additionalProperties:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
