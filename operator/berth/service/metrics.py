"""Prometheus metrics. Gauges are read off the ledger when they are scraped."""

import collections
import time

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from berth.kube.kinds import KINDS
from berth.kube.write.queue import WriteQueue
from berth.ledger.ledger import Ledger
from berth.model.holds import HoldKind
from berth.model.pods import Pod
from berth.model.resources import PODS, in_base_units
from berth.model.tasks import Reason
from berth.scheduler.scheduler import Scheduler
from berth.scheduler.state.gang_state import GangStates
from berth.service.queue_metrics import QueueMetrics

_LATENCIES = (0.5, 1, 2, 5, 10, 30, 60, 300, 900, 3600, 14400)
_CYCLE_TIMES = (0.0005, 0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5)

_FORECAST_TIMES = (0.01, 0.1, 0.5, 1, 2.5, 5, 10, 15)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def gauge(name: str, text: str, *labels: str) -> Gauge:
            return Gauge(f"berth_{name}", text, labels, registry=registry)

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(f"berth_{name}", text, labels, registry=registry)

        def histogram(name: str, text: str, buckets: tuple[float, ...]) -> Histogram:
            return Histogram(f"berth_{name}", text, buckets=buckets, registry=registry)

        self.leader = gauge("leader", "1 on the replica that schedules.")
        self.synced = gauge("synced", "1 while the ledger is known to be current.")
        self.drift = counter("ledger_drift", "Differences that an audit found and repaired.")
        self.cycle = histogram("cycle_duration_seconds", "Time of one cycle.", _CYCLE_TIMES)
        self._holds = gauge("holds", "Holds in the ledger.", "kind")
        self._pending = gauge("pending_pods", "Pods that wait, by what they say.", "reason")
        self._queues = QueueMetrics(registry, _LATENCIES)
        self._writes = gauge("queued_writes", "Writes that are not done yet.", "lane")
        self._backed_off = gauge("backed_off_namespaces", "Namespaces whose writes keep failing.")
        self._unavailable = gauge("kind_unavailable", "1 for a kind that cannot be read.", "kind")
        self._stuck = gauge("stuck_gangs", "Gangs whose replacement fits nowhere in their domain.")
        self._searches = gauge("unfinished_searches", "Gangs whose last search ran out of steps.")
        self._in_the_way = gauge(
            "maintenance_remaining", "Pods and Reservations in a window's way.", "window", "phase"
        )
        self._latency = histogram(
            "pod_wait_seconds", "From a pod's creation to its bind.", _LATENCIES
        )
        binds = counter("binds", "Bindings, by their outcome.", "result")
        self._bound, self._not_bound = binds.labels("bound"), binds.labels("failed")
        dry_runs = counter("bind_dry_runs", "Dry runs of Bindings that had failed.", "result")
        self._passed, self._not_passed = dry_runs.labels("passed"), dry_runs.labels("failed")
        self._evictions = counter("evictions", "Pods that Berth deleted to make room.", "reason")
        self._shed = counter("events_shed", "Events dropped because too many were waiting.")
        self._published = counter("scheduler_status_writes", "By their outcome.", "result")
        self._forecasts = histogram(
            "forecast_duration_seconds", "CPU time of one forecast of starts.", _FORECAST_TIMES
        )
        self._claim_writes = counter(
            "claim_writes", "Allocations of pods' DRA claims, and undoings.", "operation", "result"
        )
        self._devices = gauge("devices", "DRA devices, by driver and state.", "driver", "state")
        self._flavors = gauge(
            "flavor_resources", "In cores, bytes or units.", "flavor", "resource", "state"
        )
        self._overallocated = gauge(
            "overallocated_devices", "DRA devices that are allocated beyond what they can serve."
        )
        for reason in (
            "Preempted",
            "HandedOver",
            "EvictedWithGang",
            "GangRolledBack",
            "GangRestarted",
            "Maintenance",
            "Moved",
        ):
            self._evictions.labels(reason)
        for kind in HoldKind:
            self._holds.labels(kind)
        for result in ("written", "failed"):
            self._claim_writes.labels("allocate", result)

    def bound(self, pod: Pod, queue: str) -> None:
        self._bound.inc()
        self._latency.observe(waited := max(time.time() - pod.created, 0))
        self._queues.waited(queue, waited)

    def bind_failed(self) -> None:
        self._not_bound.inc()

    def bind_dry_run(self, *, passed: bool) -> None:
        (self._passed if passed else self._not_passed).inc()

    def claims_written(self, operation: str, *, failed: bool) -> None:
        self._claim_writes.labels(operation, "failed" if failed else "written").inc()

    def evicted(self, reason: str, queue: str) -> None:
        self._evictions.labels(reason).inc()
        self._queues.evicted(queue, reason)

    def published(self, *, failed: bool) -> None:
        self._published.labels("failed" if failed else "written").inc()

    def forecast(self, seconds: float) -> None:
        self._forecasts.observe(seconds)

    def event_shed(self) -> None:
        self._shed.inc()

    def update(
        self, ledger: Ledger, scheduler: Scheduler | None, write_queue: WriteQueue | None
    ) -> None:
        holds = collections.Counter(kind for kind, _ in ledger.all_holds())
        for kind in HoldKind:
            self._holds.labels(kind).set(holds[kind])
        reasons: collections.Counter[str] = collections.Counter()
        if scheduler:
            unschedulable = scheduler.context.queue.unschedulable.keys() & ledger.pods.by_uid.keys()
            statuses = filter(None, map(scheduler.status_of, unschedulable))
            reasons.update(status.condition.reason for status in statuses)
        for reason in Reason:
            self._pending.labels(reason).set(reasons[reason])
        gangs = scheduler.context.gangs if scheduler else GangStates()
        self._stuck.set(sum(each.stuck_since is not None for each in gangs.by_key.values()))
        self._searches.set(len(gangs.searches))
        self._overallocated.set(len(scheduler.claims.overallocated) if scheduler else 0)
        self._in_the_way.clear()
        for window in (each for each in ledger.maintenance_windows if each.ends > ledger.now):
            self._in_the_way.labels(window.name, window.status.phase).set(window.status.remaining)
        self._devices.clear()
        for labels, count in ledger.devices.census().items():
            self._devices.labels(*labels).set(count)
        self._writes.labels("urgent").set(write_queue.urgent if write_queue else 0)
        self._writes.labels("status").set(write_queue.statuses.waiting if write_queue else 0)
        self._writes.labels("event").set(write_queue.events.waiting if write_queue else 0)
        self._backed_off.set(len(write_queue.breakers.namespaces()) if write_queue else 0)
        for each in KINDS:
            if not each.essential:
                self._unavailable.labels(each.resource).set(each.key in ledger.unavailable)
        self._update_flavors(ledger)
        self._queues.update(ledger, scheduler.context if scheduler else None, time.time())

    def _update_flavors(self, ledger: Ledger) -> None:
        self._flavors.clear()
        # A queue's amounts include those below it, so only the top level is added up.
        held = (ledger.usage.from_idle.by_node_set(name) for name in ledger.queues.children[""])
        sums: collections.Counter[tuple[str, str, str]] = collections.Counter()
        for nodes, amounts in ledger.nodes.capacity_of.items():
            for name in amounts.keys() - {PODS}:
                sums[nodes.flavor, name, "allocatable"] += amounts[name]
                sums[nodes.flavor, name, "allocated"] += 0
        for nodes, amounts in (item for each in held for item in each.items()):
            for name, amount in amounts.items():
                if (key := (nodes.flavor, name, "allocated")) in sums:
                    sums[key] += amount
        for (flavor, name, state), amount in sums.items():
            self._flavors.labels(flavor, name, state).set(in_base_units(name, amount))
