# Four workers that start together or not at all, in one zone if they can. See docs/gangs.md.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  # Being preempted does not count against the Job's retries.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
  template:
    metadata:
      annotations:
        berth.dev/gang: train
        berth.dev/gang-min: "4"
        berth.dev/gang-topology-preferred: topology.kubernetes.io/zone
        # Only the sandbox reads this.
        sandbox.berth.dev/run-for: 30s
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: worker
          image: busybox:1.37
          command: [sleep, "30"]
          resources:
            requests: {cpu: "6", memory: 1Gi}
