"""The room that each node is expected to have at a later time, and placing a job in it."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from berth.ledger.charges import Charge, Presence
from berth.ledger.index.node_table import Amounts, Mask
from berth.ledger.ledger import Ledger
from berth.ledger.transaction import Transaction, excluding
from berth.model.holds import Allocation, Hold, PipelineCause, TaskStatus
from berth.model.resources import Resources
from berth.model.tasks import Task
from berth.model.times import NEVER
from berth.placement.base import View
from berth.placement.filter import PodFilter
from berth.scheduler.binding import allocation
from berth.scheduler.planning.job import Job
from berth.scheduler.planning.planner import place_minimum
from berth.scheduler.planning.topology import candidate_domains


def is_finite(charge: Charge) -> bool:
    """Whether its room comes free by itself. Reserved room does not: a later owner may keep it."""
    if charge.lent_until != NEVER:
        return True
    own_room = not charge.reservation_uid and charge.presence is Presence.LIVE
    return own_room and not charge.task.timing.endless


class Forecast:
    """At the time NEVER, all work that ends at all has ended, though nobody knows when."""

    def __init__(self, ledger: Ledger, *, booking: bool) -> None:
        """With `booking`, work ends only after its grace period, since a booking cannot be late."""
        self._ledger, self._booking = ledger, booking
        counted = (lambda charge: charge.end != NEVER) if booking else is_finite
        self._charges = [
            each for each in ledger.charges.values() if each.from_future and counted(each)
        ]
        self._repelling = [each for each in self._charges if each.task.constraints.anti_affinity]
        node_infos = ledger.nodes.by_name
        self._rows = np.array([node_infos[charge.node].row for charge in self._charges], np.intp)
        self._ends = np.array([charge.gone_by(grace=booking) for charge in self._charges])
        self._amounts: dict[str, Amounts] = {}

    def times(self) -> list[float]:
        """The whole seconds at which something is expected to end."""
        known = np.ceil(self._ends[self._ends != NEVER]).clip(math.ceil(self._ledger.now))
        times: list[float] = np.unique(known).tolist()
        return times

    def free(self, start: float, end: float, requests: Resources) -> dict[str, Amounts]:
        nodes, over = self._ledger.nodes, self._ends <= start
        result = {name: nodes.column(name).future.copy() for name in requests}
        for name, free in result.items():
            np.add.at(free, self._rows[over], self._amounts_of(name)[over])
        for node_info in nodes.held_ahead.values():
            # A hold with no known start could come due in the middle of anybody else's time.
            exact = node_info.free_during(start, end, grace=self._booking) if start != NEVER else {}
            for name, free in result.items():
                free[node_info.row] = max(exact.get(name, 0), 0)
        return result

    def place(
        self, transaction: Transaction, job: Job, start: float, end: float, among: Mask
    ) -> list[Task] | None:
        """Hold room for the job's minimum from one time to another."""
        wanted = {name: 0 for task in job.members for name in task.requests}
        free = {name: each * among for name, each in self.free(start, end, wanted).items()}
        for within in candidate_domains(self._ledger, job, lambda _: free):
            place = self._placer(transaction, {k: v.copy() for k, v in free.items()}, start, within)
            with excluding(self._ledger, self._conflicts_gone_by(start, job)):
                if members := place_minimum(transaction, job, place):
                    return members
        return None

    def _conflicts_gone_by(self, start: float, job: Job) -> Iterator[str]:
        """The pods whose ports or anti-affinity would keep the job off a node today, not then."""
        rules = {task.constraints for task in job.members}
        ports = {port.port for each in rules for port in each.ports}
        shunned = {term.pods for each in rules for term in each.anti_affinity}
        selects = self._ledger.pod_counts.selects
        for charge in self._charges if ports or shunned else self._repelling:
            task = charge.task
            if charge.gone_by(grace=self._booking) <= start and (
                any(port.port in ports for port in charge.ports)
                or any(selects(selector, task) for selector in shunned)
                or any(
                    selects(term.pods, job.members[0]) for term in task.constraints.anti_affinity
                )
            ):
                yield task.uid

    def _placer(
        self, transaction: Transaction, free: dict[str, Amounts], start: float, within: Mask | None
    ) -> Callable[[Task], bool]:
        ledger = self._ledger
        taken = np.zeros(ledger.nodes.size)

        def place(task: Task) -> bool:
            pod_filter = PodFilter(ledger, task, within)
            mask = pod_filter.nodes(View.FUTURE, free)
            if not mask.any():
                return False
            # Fill the nodes that are held already, then take those that are closest to ready.
            ready = np.min([*_readiness(ledger, task)], axis=0).clip(-1, 1) + 4 * taken
            node_info = ledger.nodes.at(int(np.where(mask, ready, -np.inf).argmax()))
            taken[node_info.row] = 1
            for name, amount in task.requests.items():
                free[name][node_info.row] -= amount
            held = allocation.reserve(pod_filter, node_info, Allocation(node_info.name))
            known = None if start == NEVER else start
            hold = Hold(held, TaskStatus.PIPELINED, ledger.now, PipelineCause.AHEAD, known)
            transaction.hold(task.uid, hold)
            return True

        return place

    def _amounts_of(self, name: str) -> Amounts:
        if name not in self._amounts:
            amounts = [charge.from_future.get(name, 0) for charge in self._charges]
            self._amounts[name] = np.array(amounts, np.int64)
        return self._amounts[name]


def _readiness(ledger: Ledger, task: Task) -> Iterator[np.typing.NDArray[np.float64]]:
    for name, amount in task.requests.items():
        yield ledger.nodes.column(name).future / amount
