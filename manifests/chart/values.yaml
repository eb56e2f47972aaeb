# docs/helm.md describes these values.

# No image is published. Build one from the Dockerfile, and name it here.
image:
  repository: berth-scheduler
  # Empty means the chart's appVersion.
  tag: ""
  digest: ""
  pullPolicy: ""
imagePullSecrets: []

replicas: 2

# No CPU limit: a throttled leader is late with its Lease.
resources:
  requests: {cpu: 500m, memory: 512Mi}
  limits: {memory: 2Gi}

# The values of spec.schedulerName to answer to. Empty means config.schedulerNames, or [berth].
schedulerNames: []

# Berth's configuration file. docs/configuration.md lists every key with its default.
config:
  scoring:
    strategy: spread
  gangs:
    infer: [JobSet, TrainJob, LeaderWorkerSet, PyTorchJob, MPIJob, RayCluster]
  logLevel: info

# More instances, each for its own nodes. A pool takes replicas, resources and config from above
# unless it sets them, and answers to berth-NAME unless it sets schedulerNames. With pools, set
# config.nodeSelector above to the nodes that are left, such as pool!=gpu.
pools: {}
#  gpu:
#    config:
#      nodeSelector: pool=gpu
#      scoring: {strategy: pack}

# Each Queue's spec, by its name. Helm never deletes a Queue.
queues: {}
#  research:
#    deserved: {cpu: 32, nvidia.com/gpu: 8}
#    limit: {nvidia.com/gpu: 12}

monitoring:
  # A Service and a ServiceMonitor. It needs the Prometheus Operator's CRDs.
  enabled: false
  alerts: true
  dashboard: true
  # For the ServiceMonitor and the PrometheusRule, if your Prometheus selects them by label.
  labels: {}

# Helm does not upgrade CRDs. Refuse to go on while the cluster's differ from the chart's.
checkCRDs: true

# Where Berth's own pods run. The nodes that it schedules are in config.nodeSelector.
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
podAnnotations: {}
