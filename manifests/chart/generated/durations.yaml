---
# Generated from berth.model.settings by `python -m tests.chart`. Do not edit.
keys:
  auditPeriod:
    default: 30
    positive: true
  defragmentation.holdTimeout:
    default: 600
    positive: true
  defragmentation.interval:
    default: 30
    positive: false
  defragmentation.shortWait:
    default: 300
    positive: false
  fairShare.halfLife:
    default: null
    positive: true
  gangs.holdTimeout:
    default: 600
    positive: true
  gangs.restartAfter:
    default: 300
    positive: false
  gangs.startTimeout:
    default: 120
    positive: true
  leaderElection.leaseDuration:
    default: 15
    positive: true
  leaderElection.renewDeadline:
    default: 10
    positive: true
  leaderElection.retryPeriod:
    default: 1
    positive: true
  reservations.keepEnded:
    default: 86400
    positive: false
  starvation.giveUpAfter:
    default: 3600
    positive: true
  starvation.holdAfter:
    default: 300
    positive: false
  starvation.minHoldAfter:
    default: 1
    positive: false
  volumes.bindTimeout:
    default: 600
    positive: true
longest: 3153600000
units:
  d: 86400
  h: 3600
  m: 60
  ms: 0.001
  ns: 1.0e-09
  s: 1
  us: 1.0e-06
  w: 604800
  "\xB5s": 1.0e-06
