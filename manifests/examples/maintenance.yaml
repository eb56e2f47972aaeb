# A rack is emptied for a minute. `old` is in the way, `short` will have ended, and `long` is kept out.
# Made for `berth sandbox`, where the rack is node-1 and node-3. docs/maintenance.md has the command
# that starts the window now.
apiVersion: berth.dev/v1alpha1
kind: MaintenanceWindow
metadata:
  name: firmware
spec:
  nodeSelector:
    matchLabels: {sandbox.berth.dev/rack: zone-a-rack-1}
  startsAt: "2037-01-05T06:00:00Z"
  duration: 1m
  evict: true
---
apiVersion: v1
kind: Pod
metadata:
  name: old
spec:
  schedulerName: berth
  # As if it had been placed before the window existed.
  nodeName: node-1
  terminationGracePeriodSeconds: 5
  containers:
    - name: main
      image: registry.k8s.io/pause:3.10
      resources:
        requests: {cpu: "2"}
---
apiVersion: v1
kind: Pod
metadata:
  name: short
spec:
  schedulerName: berth
  activeDeadlineSeconds: 3600
  restartPolicy: Never
  terminationGracePeriodSeconds: 5
  nodeSelector: {sandbox.berth.dev/rack: zone-a-rack-1}
  containers:
    - name: main
      image: registry.k8s.io/pause:3.10
      resources:
        requests: {cpu: "2"}
---
apiVersion: v1
kind: Pod
metadata:
  name: long
spec:
  schedulerName: berth
  terminationGracePeriodSeconds: 5
  nodeSelector: {sandbox.berth.dev/rack: zone-a-rack-1}
  containers:
    - name: main
      image: registry.k8s.io/pause:3.10
      resources:
        requests: {cpu: "2"}
