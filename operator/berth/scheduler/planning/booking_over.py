"""Booking room that running pods have, which `evictAtStart` allows. They are evicted in time."""

from collections.abc import Callable

import numpy as np

from berth.ledger.charges import Charge, Preemptibility
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import Mask
from berth.ledger.ledger import Ledger
from berth.ledger.transaction import Transaction, excluding
from berth.model.claims import own_key
from berth.model.pods import Pod
from berth.model.reservations import Reservation
from berth.model.tasks import Task
from berth.placement.base import View
from berth.placement.devices import held
from berth.placement.filter import PodFilter
from berth.scheduler.planning.forecast import Forecast, window
from berth.scheduler.planning.job import Job
from berth.scheduler.state.gang_info import evicted_with


def place(transaction: Transaction, job: Job, wanted: Reservation, among: Mask) -> list[Task]:
    """Try the nodes that look the least costly, and then twice as many. Each hold names victims."""
    ledger, count = transaction.ledger, len(job.missing)
    ranked, victims = _candidates(ledger, job, wanted, among)
    while ranked:
        nodes, mask = ranked[:count], np.zeros_like(among)
        mask[[each.row for each in nodes]] = True
        uids = [each.task.uid for node_info in nodes for each in victims[node_info.name]]
        with excluding(ledger, uids) as dry_run:
            forecast = Forecast(ledger, booking=True)
            members = forecast.place(dry_run, job, wanted.starts, wanted.expires, mask) or []
            holds = {task.uid: ledger.holds[task.uid] for task in members}
            for name in {hold.node for hold in holds.values()}:
                here = [task for task in members if holds[task.uid].node == name]
                needed = _needed(dry_run, victims[name], _has_room(ledger, job, wanted, here))
                holds |= {task.uid: holds[task.uid]._replace(victims=needed) for task in here}
        if members or count >= len(ranked):
            for uid, hold in holds.items():
                transaction.hold(uid, hold)
            return members
        count *= 2
    return []


def _candidates(
    ledger: Ledger, job: Job, wanted: Reservation, among: Mask
) -> tuple[list[NodeInfo], dict[str, list[Charge]]]:
    """The nodes that are large enough, cheapest first, and whom it could evict on each."""
    first = job.members[0]
    pod_filter = PodFilter(ledger, first)
    usable = pod_filter.allowed(View.FUTURE, pod_filter.could_ever_fit() & pod_filter.eligible)
    free = Forecast(ledger, booking=True).free(wanted.starts, wanted.expires, first.requests, job)
    lack = np.max([1 - free[name] / amount for name, amount in first.requests.items()], axis=0)
    nodes = list(map(ledger.nodes.at, (usable & among).nonzero()[0].tolist()))
    may_evict = _Evictable(ledger, wanted.starts)
    victims = {each.name: list(filter(may_evict, each.charges.values())) for each in nodes}
    for node_info in ledger.nodes.held_ahead.values():
        # A hold with no known start could come due while the victims are still there.
        if any(each.from_start and each.start is None for each in node_info.charges.values()):
            victims[node_info.name] = []

    def cost(node_info: NodeInfo) -> tuple[object, ...]:
        tasks = [each.task for each in victims[node_info.name]] if lack[node_info.row] > 0 else []
        highest = max((each.priority for each in tasks), default=0)
        return bool(tasks), highest, any(each.gang for each in tasks), lack[node_info.row]

    return sorted((e for e in nodes if victims[e.name] or lack[e.row] <= 0), key=cost), victims


class _Evictable:
    def __init__(self, ledger: Ledger, start: float) -> None:
        self._ledger, self._start = ledger, start
        self._gangs: dict[object, bool] = {None: True}

    def __call__(self, charge: Charge) -> bool:
        pod, ledger = charge.task, self._ledger
        if charge.is_absent_at(self._start, grace=True) or not self._may_go(charge):
            return False
        if pod.gang_key not in self._gangs and isinstance(pod, Pod):
            members = (ledger.charges[each.uid] for each in evicted_with(ledger, pod))
            self._gangs[pod.gang_key] = all(map(self._may_go, members))
        return self._gangs[pod.gang_key]

    def _may_go(self, charge: Charge) -> bool:
        """Its own pods, but for critical ones, owners in a Reservation and the protected."""
        pod = charge.task
        if not (isinstance(pod, Pod) and pod.node) or charge.reservation_uid:
            return False
        protected_until = pod.running_since + self._ledger.queues.min_runtime.get(charge.queue, 0)
        is_protected = charge.is_young and protected_until > self._start - pod.timing.grace
        return charge.preemptibility is Preemptibility.TO_RECLAIM and not is_protected


def _has_room(
    ledger: Ledger, job: Job, wanted: Reservation, members: list[Task]
) -> Callable[[], bool]:
    """A test of whether these members, which have holds on one node, still fit there."""
    holds = [ledger.holds[task.uid] for task in members]
    node_info = ledger.nodes.by_name[holds[0].node]
    during = window(job, wanted.starts, wanted.expires, booking=True)

    def test() -> bool:
        free = node_info.free_during(wanted.starts, wanted.expires, grace=True)
        return all(
            free.get(name, 0) >= 0 for task in members for name in task.requests
        ) and not any(
            held.problem(ledger, task, hold.allocation, during, [own_key(task.uid)])
            for task, hold in zip(members, holds, strict=True)
        )

    return test


def _needed(
    dry_run: Transaction, excluded: list[Charge], has_room: Callable[[], bool]
) -> tuple[str, ...]:
    """Put back all that there is room for, the costliest first."""
    needed = []
    for charge in sorted(
        excluded, key=lambda e: (-e.task.priority, not e.task.gang, e.task.created)
    ):
        savepoint = dry_run.savepoint()
        dry_run.include(charge.task.uid)
        if not has_room():
            dry_run.roll_back(savepoint)
            needed.append(charge.task.uid)
    return tuple(sorted(needed))
