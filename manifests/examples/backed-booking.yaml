# A booking whose node no autoscaler removes: a placeholder that asks for nothing runs there until
# the start, and one of its full size from then on. See docs/autoscalers.md.
apiVersion: berth.dev/v1alpha1
kind: Reservation
metadata:
  name: backed
spec:
  startsAt: "2037-01-05T09:00:00Z"
  ttl: 1w
  backing: Pod
  owners:
    - labelSelector:
        matchLabels: {job: backed}
  template:
    metadata:
      namespace: default
      annotations:
        karpenter.sh/do-not-disrupt: "true"
        cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
    spec:
      containers:
        - name: main
          resources:
            requests: {nvidia.com/gpu: 8}
