# Eight whole GPU nodes in one rack, from Monday 09:00 for 12 hours, for the namespace team-vision.
# Set startsAt and topologyKey before you apply it. A rack of the sandbox has one such node at
# most, so there it says why it waits until you run:
#
#   kubectl scale reservationset monday-training --replicas=1
apiVersion: berth.dev/v1alpha1
kind: ReservationSet
metadata:
  name: monday-training
spec:
  replicas: 8
  topologyKey: sandbox.berth.dev/rack
  template:
    spec:
      startsAt: "2030-01-07T09:00:00Z"
      ttl: 12h
      # The room stays the team's as its jobs come and go.
      allocateOnce: false
      owners:
        - object: {namespace: team-vision}
      template:
        metadata:
          namespace: team-vision
        spec:
          containers:
            - name: node
              resources:
                # All of a node's GPUs, and all but what its DaemonSets need of the rest.
                requests: {nvidia.com/gpu: 8, cpu: 30, memory: 240Gi}
