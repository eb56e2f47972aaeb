# A driver whose job needs 20 GPUs in all, where `berth sandbox` has 16. Until a node is added, a
# placeholder shows autoscalers each pod that the driver will bring. See docs/autoscalers.md.
# It needs Volcano's PodGroup, or the stand-in from crds/compat/.
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata:
  name: etl
spec:
  minMember: 1
  minResources: {cpu: "21", nvidia.com/gpu: "20", pods: "6"}
---
apiVersion: v1
kind: Pod
metadata:
  name: driver
  annotations:
    scheduling.k8s.io/group-name: etl
spec:
  schedulerName: berth
  restartPolicy: Never
  terminationGracePeriodSeconds: 1
  containers:
    - name: main
      image: registry.k8s.io/pause:3.10
      resources:
        requests: {cpu: "1"}
