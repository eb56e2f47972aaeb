# A Reservation that leaves a cordoned node, and is placed again if its node is deleted.
# "Failing nodes" in docs/reservations.md has the commands for `berth sandbox`.
apiVersion: berth.dev/v1alpha1
kind: Reservation
metadata:
  name: standby
spec:
  ttl: 1d
  onNodeLoss: Replace
  owners:
    - labelSelector:
        matchLabels: {job: standby}
  template:
    spec:
      containers:
        - name: main
          resources:
            requests: {cpu: "8"}
