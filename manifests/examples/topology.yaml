# The sandbox's network, and a job in two segments of two ranks. Each segment stays in one rack,
# and the whole job in one block. Start the sandbox with --nodes 16.
apiVersion: berth.dev/v1alpha1
kind: Topology
metadata:
  name: sandbox
spec:
  levels:
  - nodeLabel: topology.kubernetes.io/zone
  - nodeLabel: sandbox.berth.dev/block
  - nodeLabel: sandbox.berth.dev/rack
---
apiVersion: batch/v1
kind: Job
metadata:
  name: ring
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  template:
    metadata:
      annotations:
        berth.dev/gang: ring
        berth.dev/gang-min: "4"
        berth.dev/gang-topology-required: sandbox.berth.dev/block
        berth.dev/segment-size: "2"
        berth.dev/segment-topology-required: sandbox.berth.dev/rack
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
      - name: main
        image: registry.k8s.io/pause:3.10
        resources:
          requests: {cpu: "6"}
