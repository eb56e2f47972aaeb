"""The Prometheus metrics that are by queue. A deleted queue's series go with it."""

from collections.abc import Iterable, Mapping

from prometheus_client import CollectorRegistry, Counter, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from berth.explain import queue_health
from berth.ledger.ledger import Ledger
from berth.model.queues import QueueAmounts, Quota
from berth.model.resources import PODS, Resources, in_base_units
from berth.scheduler.quota.fair_share import FairShares
from berth.scheduler.quota.history import UsageHistory
from berth.scheduler.quota.status import QueueStatuses
from berth.scheduler.state.context import Context


class QueueMetrics(Collector):
    def __init__(self, registry: CollectorRegistry, latencies: tuple[float, ...]) -> None:
        self._gauges: list[GaugeMetricFamily] = []
        registry.register(self)
        self._hours = Counter(
            "berth_queue_resource_hours",
            "What the queue's own pods and Reservations have held, in cores, bytes or units.",
            ("queue", "flavor", "resource"),
            registry=registry,
        )
        self._waits = Histogram(
            "berth_queue_pod_wait_seconds",
            "From a pod's creation to its bind.",
            ("queue",),
            buckets=latencies,
            registry=registry,
        )
        self._evictions = Counter(
            "berth_queue_evictions",
            "Pods of the queue that Berth deleted.",
            ("queue", "reason"),
            registry=registry,
        )
        self._known: set[str] = set()

    def _count_hours(self, history: UsageHistory, now: float) -> None:
        for queue, by_flavor in history.take_unreported(now).items():
            self._known.add(queue)
            for flavor, hours in by_flavor.items():
                for name in hours.keys() - {PODS}:
                    self._hours.labels(queue, flavor, name).inc(in_base_units(name, hours[name]))

    def waited(self, queue: str, seconds: float) -> None:
        self._known.add(queue)
        self._waits.labels(queue).observe(seconds)

    def evicted(self, queue: str, reason: str) -> None:
        self._known.add(queue)
        self._evictions.labels(queue, reason).inc()

    def update(self, ledger: Ledger, context: Context | None, now: float) -> None:
        """Only the leader has a `context`."""
        if context:
            self._count_hours(context.history, now)
        for name in self._known - ledger.queues.by_name.keys():
            self._known.discard(name)
            for metric in (self._hours, self._waits, self._evictions):
                metric.remove_by_labels({"queue": name})
        totals = _family("berth_queue_resources", "queue")
        by_flavor = _family("berth_queue_flavor_resources", "queue", "flavor")
        shares = context.shares if context else FairShares(ledger)
        statuses, known = QueueStatuses(ledger, shares), ledger.nodes.capacity
        for name, queue in ledger.queues.by_name.items():
            amounts, flavors = statuses.amounts(name)
            _add(totals, (name,), amounts, Quota(queue.deserved, queue.limit), known)
            for flavor, each in flavors.items():
                _add(by_flavor, (name, flavor), each, queue.quota_in(flavor), known)
        self._gauges = [
            totals,
            by_flavor,
            _budgets(ledger, context),
            *_health(ledger, context, now),
        ]

    def collect(self) -> Iterable[GaugeMetricFamily]:
        """Plain samples, since there may be tens of thousands of series."""
        return self._gauges


def _health(ledger: Ledger, context: Context | None, now: float) -> list[GaugeMetricFamily]:
    found, well = queue_health.by_queue(context, now) if context else {}, queue_health.QueueHealth()
    oldest, starved, broken = (
        GaugeMetricFamily(f"berth_queue_{name}", text, labels=("queue",))
        for name, text in (
            ("oldest_wait_seconds", "The age of the queue's oldest waiting pod."),
            ("starved_pods", "Pods that wait for room that their queue deserves."),
            ("broken_gangs", "Gangs that have started, and now run below their minimum."),
        )
    )
    for name in ledger.queues.by_name:
        health = found.get(name, well)
        oldest.add_metric((name,), health.oldest_wait)
        starved.add_metric((name,), health.starved_pods)
        broken.add_metric((name,), health.broken_gangs)
    return [oldest, starved, broken]


def _budgets(ledger: Ledger, context: Context | None) -> GaugeMetricFamily:
    family = GaugeMetricFamily(
        "berth_queue_budget_hours",
        "The queue's budget for a period, and what is spent of it.",
        labels=("queue", "resource", "state"),
    )
    for name, queue in ledger.queues.by_name.items():
        if context and queue.budget:
            spent = context.history.spent(name)
            for resource, limit in queue.budget.hours.items():
                for state, hours in (("limit", limit), ("spent", spent.get(resource, 0))):
                    family.add_metric((name, resource, state), in_base_units(resource, hours))
    return family


def _family(name: str, *labels: str) -> GaugeMetricFamily:
    text = "In cores, bytes or units."
    return GaugeMetricFamily(name, text, labels=(*labels, "resource", "state"))


def _add(
    family: GaugeMetricFamily,
    labels: tuple[str, ...],
    amounts: QueueAmounts,
    quota: Quota,
    known: Resources,
) -> None:
    states: Mapping[str, Resources] = amounts._asdict() | quota._asdict()
    for state, each in states.items():
        for name in each.keys() & known.keys():
            family.add_metric((*labels, name, state), in_base_units(name, each[name]))
