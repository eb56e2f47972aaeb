# One job of queue vision waits, and has an expected start.
# captured: 2026-12-31T12:56:57Z
apiVersion: berth.dev/v1alpha1
kind: SchedulerStatus
metadata:
  creationTimestamp: "2026-12-31T12:55:52Z"
  generation: 12
  name: berth
  resourceVersion: "553"
  uid: 9c7b52c3-bd47-4058-9f58-460407beff24
status:
  configuration:
    auditPeriod: 30s
    autoscaling:
      maxPlaceholders: 512
      nominateHolds: always
    defragmentation:
      holdTimeout: 600s
      interval: 30s
      maxMoves: 16
      shortWait: 300s
    fairShare:
      halfLife: null
    gangs:
      holdTimeout: 600s
      infer:
      - JobSet
      - MPIJob
      - LeaderWorkerSet
      - TrainJob
      - RayCluster
      - PyTorchJob
      restartAfter: 300s
      startTimeout: 120s
    leaderElection:
      leaseDuration: 15s
      namespace: berth-system
      renewDeadline: 10s
      retryPeriod: 1s
    logLevel: info
    nodeSelector: ""
    preemption:
      disruptionBudgets: best-effort
      enabled: true
      victimOrder: lost-work
    reservations:
      ignoreNamespaces: []
      keepEnded: 86400s
      placeholderImage: registry.k8s.io/pause:3.10
    schedulerNames:
    - berth
    scoring:
      strategy: spread
      weights:
        balance: 1
        fragmentation: 1
        imageLocality: 1
        nodeAffinity: 2
        podAffinity: 2
        resources: 1
        taints: 3
        topologySpread: 2
    starvation:
      giveUpAfter: 3600s
      holdAfter: 300s
      maxHolds: 4
      maxShare: 0.5
      minHoldAfter: 1s
    volumes:
      bindTimeout: 600s
  jobs:
  - expectedStart: "2026-12-31T14:56:38Z"
    pod: 86f26ea7-c8fc-488c-9ef5-647547c571f5
    position: 1
    queue: vision
  queues: {}
  updatedAt: "2026-12-31T12:56:57Z"
