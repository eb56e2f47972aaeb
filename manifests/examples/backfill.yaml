# A large pod gets room held for it, and a short one borrows that room meanwhile. See docs/time.md.
# Made for `berth sandbox`, whose node-3 has 8 GPUs. The scheduling gates keep `short` and `long`
# back until `large` has its hold; the page has the command that lifts them.
apiVersion: v1
kind: Pod
metadata:
  name: running
  annotations:
    berth.dev/expected-runtime: 90s
    sandbox.berth.dev/run-for: 90s
spec:
  schedulerName: berth
  restartPolicy: Never
  nodeSelector: {kubernetes.io/hostname: node-3}
  containers:
    - name: main
      image: busybox:1.37
      command: [sleep, "90"]
      resources:
        limits: {nvidia.com/gpu: 4}
---
apiVersion: v1
kind: Pod
metadata:
  name: large
  annotations:
    berth.dev/hold-after: 1s
spec:
  schedulerName: berth
  restartPolicy: Never
  nodeSelector: {kubernetes.io/hostname: node-3}
  containers:
    - name: main
      image: busybox:1.37
      command: [sleep, "3600"]
      resources:
        limits: {nvidia.com/gpu: 8}
---
apiVersion: v1
kind: Pod
metadata:
  name: long
  annotations:
    berth.dev/expected-runtime: 1h
spec:
  schedulerName: berth
  schedulingGates: [{name: berth.dev/example}]
  restartPolicy: Never
  nodeSelector: {kubernetes.io/hostname: node-3}
  containers:
    - name: main
      image: busybox:1.37
      command: [sleep, "3600"]
      resources:
        limits: {nvidia.com/gpu: 2}
---
apiVersion: v1
kind: Pod
metadata:
  name: short
  annotations:
    berth.dev/expected-runtime: 10s
    sandbox.berth.dev/run-for: 10s
spec:
  schedulerName: berth
  schedulingGates: [{name: berth.dev/example}]
  restartPolicy: Never
  terminationGracePeriodSeconds: 5
  nodeSelector: {kubernetes.io/hostname: node-3}
  containers:
    - name: main
      image: busybox:1.37
      command: [sleep, "10"]
      resources:
        limits: {nvidia.com/gpu: 2}
