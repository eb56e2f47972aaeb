# A Job's deadline lets it borrow booked room, and a Job without one waits. See docs/time.md.
# Made for `berth sandbox`, whose node-3 has 8 GPUs.
apiVersion: berth.dev/v1alpha1
kind: Reservation
metadata:
  name: launch
spec:
  startsAt: "2037-01-05T09:00:00Z"
  ttl: 2d
  owners:
    - labelSelector:
        matchLabels: {job: launch}
  template:
    spec:
      nodeSelector: {kubernetes.io/hostname: node-3}
      containers:
        - name: main
          resources:
            requests: {nvidia.com/gpu: 8}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: bounded
spec:
  activeDeadlineSeconds: 14400
  template:
    spec:
      schedulerName: berth
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      nodeSelector: {kubernetes.io/hostname: node-3}
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, "3600"]
          resources:
            limits: {nvidia.com/gpu: 4}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: unbounded
spec:
  template:
    spec:
      schedulerName: berth
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      nodeSelector: {kubernetes.io/hostname: node-3}
      containers:
        - name: main
          image: busybox:1.37
          command: [sleep, "3600"]
          resources:
            limits: {nvidia.com/gpu: 4}
