"""The Prometheus metrics that are by queue. A deleted queue's series go with it."""

from collections.abc import Iterable, Mapping

from prometheus_client import CollectorRegistry, Counter, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from berth.ledger.ledger import Ledger
from berth.model.queues import QueueAmounts, Quota
from berth.model.resources import PODS, Resources, in_base_units
from berth.scheduler.quota.fair_share import FairShares
from berth.scheduler.quota.history import UsageHistory
from berth.scheduler.quota.status import QueueStatuses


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

    def count_hours(self, history: UsageHistory, now: float) -> None:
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

    def update(self, ledger: Ledger, shares: FairShares) -> None:
        for name in self._known - ledger.queues.by_name.keys():
            self._known.discard(name)
            for metric in (self._hours, self._waits, self._evictions):
                metric.remove_by_labels({"queue": name})
        totals = _family("berth_queue_resources", "queue")
        by_flavor = _family("berth_queue_flavor_resources", "queue", "flavor")
        statuses, known = QueueStatuses(ledger, shares), ledger.nodes.capacity
        for name, queue in ledger.queues.by_name.items():
            amounts, flavors = statuses.amounts(name)
            _add(totals, (name,), amounts, Quota(queue.deserved, queue.limit), known)
            for flavor, each in flavors.items():
                _add(by_flavor, (name, flavor), each, queue.quota_in(flavor), known)
        self._gauges = [totals, by_flavor]

    def collect(self) -> Iterable[GaugeMetricFamily]:
        """Plain samples, since there may be tens of thousands of series."""
        return self._gauges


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
