# Berth's configuration. docs/configuration.md lists every key with its default.
schedulerNames: [berth]
scoring:
  strategy: spread
gangs:
  infer: [JobSet, TrainJob, LeaderWorkerSet, PyTorchJob, MPIJob, RayCluster]
logLevel: info
