# Eight CPUs on one node, held for an hour for the first pod labelled job=release.
apiVersion: berth.dev/v1alpha1
kind: Reservation
metadata:
  name: release
spec:
  ttl: 1h
  owners:
    - labelSelector:
        matchLabels: {job: release}
  template:
    spec:
      containers:
        - name: main
          resources:
            requests: {cpu: "8"}
