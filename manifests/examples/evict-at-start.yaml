# A booking is made over a pod with no known end, which is warned at once and evicted for the start.
# Made for `berth sandbox`, whose node-3 has 8 GPUs. docs/time.md has the command that starts it now.
apiVersion: v1
kind: Pod
metadata:
  name: endless
spec:
  schedulerName: berth
  # So that it is there before the booking.
  nodeName: node-3
  terminationGracePeriodSeconds: 5
  containers:
    - name: main
      image: registry.k8s.io/pause:3.10
      resources:
        limits: {nvidia.com/gpu: 4}
---
apiVersion: berth.dev/v1alpha1
kind: Reservation
metadata:
  name: keynote
spec:
  startsAt: "2037-01-05T09:00:00Z"
  ttl: 12h
  evictAtStart: true
  owners:
    - labelSelector:
        matchLabels: {job: keynote}
  template:
    spec:
      nodeSelector: {kubernetes.io/hostname: node-3}
      containers:
        - name: main
          resources:
            requests: {nvidia.com/gpu: 8}
