---
# Generated from manifests/monitoring/alerts.yaml by `python -m tests.chart`. Do not edit.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: berth
spec:
  groups:
    - name: berth
      rules:
        - alert: BerthHasNoLeader
          # A pool with no pods left has no series, so it is remembered for a day.
          expr: |-
            (
              max by (job) (max_over_time(berth_leader[1d]))
              or max by (job) (up{service="berth-metrics"})
            ) unless max by (job) (berth_leader) == 1
            or on () absent(berth_leader)
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: No replica of Berth is scheduling.
            description: Read the replicas' logs, and look at the Lease in berth-system.
        - alert: BerthIsOutOfSync
          expr: berth_synced == 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.pod }} cannot keep its ledger current, and binds nothing."
            description: Its /readyz names the kinds that it cannot list or watch.
        - alert: BerthIsDegraded
          expr: max by (job, kind) (berth_kind_unavailable) == 1
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: Berth cannot read {{ $labels.kind }}, so what depends on that kind waits.
            description: The log gives the API server's answer. Look at the CRD's conversion webhook.
        - alert: BerthLedgerDrifted
          expr: increase(berth_ledger_drift_total[30m]) > 0
          labels: {severity: warning}
          annotations:
            summary: An audit had to repair the ledger of {{ $labels.pod }}.
            description: A watch lost events, or Berth has a bug. The log lists the differences.
        - alert: BerthBindsAreFailing
          expr: >-
            sum by (job) (rate(berth_binds_total{result="failed"}[10m]))
            > 0.1 * sum by (job) (rate(berth_binds_total[10m]))
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: More than a tenth of Berth's Bindings fail.
            description: The pods' PodBindFailure events give the API server's answer.
        - alert: BerthWritesAreBackedUp
          expr: berth_queued_writes{lane="urgent"} > 256 or rate(berth_events_shed_total[10m]) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The API server takes Berth's writes more slowly than they are decided.
            description: Look at its latency, and at API Priority and Fairness.
        - alert: BerthGangsAreStuck
          expr: max by (job) (berth_stuck_gangs) > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: A running gang has lost a member that it cannot replace in its domain.
            description: Its other members hold room and do no work. The replacement's condition names the domain.
        - alert: BerthGangsAreBroken
          expr: max by (job, queue) (berth_queue_broken_gangs) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: A gang of queue {{ $labels.queue }} runs below its minimum.
            description: Its members hold room and may do no work. A replacement waits and says why, or nothing has made one.
        - alert: BerthQueueIsStarved
          expr: max by (job, queue) (berth_queue_starved_pods) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Queue {{ $labels.queue }} does not get what it deserves.
            description: Its waiting pods name what is in their way. Check that the nodes cover what all queues deserve.
        - alert: BerthQueueBudgetIsNearlySpent
          expr: >-
            max by (job, queue, resource) (berth_queue_budget_hours{state="spent"})
            > 0.9 * max by (job, queue, resource) (berth_queue_budget_hours{state="limit"})
          labels: {severity: info}
          annotations:
            summary: Queue {{ $labels.queue }} has spent over 90% of its hours of {{ $labels.resource }}.
            description: Once all are spent, its new jobs wait for the next period.
        - alert: BerthFlavorIsOverpromised
          # One queue's amount, not the sum: a parent's includes those of the queues below it.
          expr: >-
            max by (flavor, resource) (berth_queue_flavor_resources{state="deserved"}) > 0
            unless max by (flavor, resource) (berth_queue_flavor_resources{state="deserved"})
            <= max by (flavor, resource) (berth_flavor_resources{state="allocatable"})
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: A queue deserves more {{ $labels.resource }} than the nodes of flavor {{ $labels.flavor }} have.
            description: Nodes are gone, or have lost the Flavor's labels or their devices.
        - alert: BerthDevicesAreOverallocated
          expr: max by (job) (berth_overallocated_devices) > 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: Claims have more of a device than there is.
            description: Another scheduler may allocate the same devices, or a driver has changed what it publishes.
        - alert: BerthDevicesAreUnusable
          expr: >-
            sum by (job, driver) (berth_devices{state="unusable"})
            > 0.1 * sum by (job, driver) (berth_devices)
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: More than a tenth of the devices of {{ $labels.driver }} cannot be used.
            description: They are tainted, or their pool is faulty. Look at the driver's ResourceSlices.
        - alert: BerthClaimWritesAreFailing
          expr: >-
            sum by (job) (rate(berth_claim_writes_total{operation="allocate", result="failed"}[10m]))
            > 0.1 * sum by (job) (rate(berth_claim_writes_total{operation="allocate"}[10m]))
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: More than a tenth of Berth's allocations of DRA claims fail.
            description: The waiting pods give the API server's answer.
