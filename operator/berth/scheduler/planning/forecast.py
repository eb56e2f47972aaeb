"""The room that each node is expected to have at a later time, and placing a job in it."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from berth.ledger.charges import Charge
from berth.ledger.devices.window import Window
from berth.ledger.index import ending
from berth.ledger.index.gang_members import MemberState
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import Amounts, Mask
from berth.ledger.ledger import Ledger
from berth.ledger.transaction import Transaction, excluding
from berth.model.holds import Allocation, Hold, PipelineCause, TaskStatus
from berth.model.resources import Resources, excess, total
from berth.model.tasks import Task
from berth.model.times import NEVER
from berth.placement.base import View
from berth.placement.filter import PodFilter
from berth.scheduler.binding import allocation
from berth.scheduler.planning import order, tree
from berth.scheduler.planning.capacity import capacity
from berth.scheduler.planning.demand import Demands
from berth.scheduler.planning.job import Job
from berth.scheduler.planning.search import Budget, Place, Problem, Search
from berth.scheduler.planning.shapes import Shapes
from berth.scheduler.quota import limits

_BUDGET = Budget(200)
"""A start is found by bisection, with a search at each step, so each is short."""


def is_sibling(charge: Charge, task: Task) -> bool:
    """Whether it is a running member of the task's gang, whose end the task must not wait for."""
    return bool(task.gang) and charge.task.running and charge.task.gang_key == task.gang_key


def siblings_gone_by(node_info: NodeInfo, task: Task, time: float) -> Resources:
    """What the task's own gang has on the node, and is expected to have left by then."""
    own = (each for each in node_info.charges.values() if is_sibling(each, task))
    return total(each.from_future for each in own if each.gone_by(grace=False) <= time)


def window(job: Job, start: float, end: float, *, booking: bool = False) -> Window:
    """For the devices of a job that holds room from one time to another."""
    return Window(False, start, end, booking, job.members[0].gang_key)


class Forecast:
    """At the time NEVER, all work that ends at all has ended, though nobody knows when."""

    def __init__(self, ledger: Ledger, *, booking: bool) -> None:
        """With `booking`, work ends only after its grace period, since a booking cannot be late."""
        self._ledger, self._booking = ledger, booking
        self._table = table = ledger.ending.current()
        self._slots = np.flatnonzero(table.fields[ending.HAS_END if booking else ending.IS_FINITE])
        self._rows = table.fields[ending.ROW][self._slots].astype(np.intp)
        self._ends = table.fields[ending.END_WITH_GRACE if booking else ending.END][self._slots]
        self._amounts: dict[str, Amounts] = {}

    def times(self) -> list[float]:
        """The whole seconds at which something is expected to end.

        A maintenance window counts once it is near, since a hold ties up its queue meanwhile.
        """
        ledger = self._ledger
        near = ledger.now + ledger.settings.starvation.give_up_after
        windows = (each for each in ledger.maintenance_windows if each.starts <= near)
        reopened = [each.ends for each in windows if each.ends > ledger.now]
        known = np.ceil(np.append(self._ends[self._ends != NEVER], reopened))
        times: list[float] = np.unique(known.clip(math.ceil(ledger.now))).tolist()
        return times

    def earliest_start(self, job: Job, among: Mask, before: float = NEVER) -> float:
        """The first known time before `before` at which the job would fit, or NEVER."""

        def fits_at(time: float) -> bool:
            with Transaction(self._ledger) as dry_run:
                return self.place(dry_run, job, time, job.end(time), among) is not None

        known = [time for time in self.times() if time < before]
        # A job may fit before a maintenance window and after it, but not across it.
        starts = {each.starts for each in self._ledger.maintenance_windows}
        cuts = {bisect_right(known, start, key=job.end) for start in starts} | {len(known)}
        for low, high in pairwise(sorted({0, *cuts})):
            if fits_at(known[high - 1]):
                return known[bisect_left(known, True, low, high - 1, key=fits_at)]
        return NEVER

    def free(self, start: float, end: float, requests: Resources, job: Job) -> dict[str, Amounts]:
        """The job's own gang counts as running for ever: it will not end without the job."""
        nodes, over = self._ledger.nodes, self._ends <= start
        siblings = job.gang_info.members(MemberState.RUNNING) if job.gang_info else ()
        if slots := [slot for each in siblings for slot in self._table.slots_of(each.uid)]:
            over &= ~np.isin(self._slots, slots)
        result = {name: nodes.column(name).future.copy() for name in requests}
        for name, free in result.items():
            np.add.at(free, self._rows[over], self._amounts_of(name)[over])
        for node_info in nodes.held_ahead.values():
            # A hold with no known start could come due in the middle of anybody else's time.
            exact = node_info.free_during(start, end, grace=self._booking) if start != NEVER else {}
            exact = excess(exact, siblings_gone_by(node_info, job.members[0], start))
            for name, free in result.items():
                free[node_info.row] = exact.get(name, 0)
        return result

    def place(
        self, transaction: Transaction, job: Job, start: float, end: float, among: Mask
    ) -> list[Task] | None:
        """Hold room for the job's minimum from one time to another."""
        ledger, wanted = self._ledger, {name: 0 for task in job.members for name in task.requests}
        free = {name: each * among for name, each in self.free(start, end, wanted, job).items()}
        place = self._placer(transaction, free, window(job, start, end, booking=self._booking))
        with excluding(ledger, self._conflicts_gone_by(start, job)):
            if not job.needs_search:
                return job.members if place(job.members[0], None) else None
            shapes = Shapes(ledger, job.members)
            steps = [np.array([free[name] for name in shapes.resources], np.float64)]
            room, root = (
                capacity(ledger, shapes, steps, View.FUTURE, start=_known(start)),
                tree.build(ledger, job, shapes),
            )
            if not Demands(shapes, job.missing.offer(job.members), root).could_fit(room, root):
                return None
            order.sort(ledger, root, room, {})
            return Search(transaction, Problem(job, root, room), place, _BUDGET).run()

    def _conflicts_gone_by(self, start: float, job: Job) -> Iterator[str]:
        """The pods whose ports or anti-affinity would keep the job off a node today, not then."""
        rules = {task.constraints for task in job.members}
        ports = {port.port for each in rules for port in each.ports}
        shunned = {term.pods for each in rules for term in each.anti_affinity}
        selects = self._ledger.pod_counts.selects
        charges = self._ledger.charges if ports or shunned else self._ledger.ending.repelling
        for charge in list(charges.values()):
            task = charge.task
            ends = charge.end != NEVER if self._booking else charge.is_finite
            gone = ends and charge.from_future and charge.gone_by(grace=self._booking) <= start
            if (
                gone
                and not is_sibling(charge, job.members[0])
                and (
                    any(port.port in ports for port in charge.ports)
                    or any(selects(selector, task) for selector in shunned)
                    or any(
                        selects(term.pods, job.members[0])
                        for term in task.constraints.anti_affinity
                    )
                )
            ):
                yield task.uid

    def _placer(self, transaction: Transaction, free: dict[str, Amounts], wanted: Window) -> Place:
        ledger = self._ledger
        taken, known = np.zeros(ledger.nodes.size), _known(wanted.start)

        def count(placed: tuple[Task, int], sign: int) -> None:
            task, row = placed
            taken[row] += sign
            for name, amount in task.requests.items():
                free[name][row] -= sign * amount

        def place(task: Task, within: Mask | None) -> bool:
            pod_filter = PodFilter(ledger, task, within, start=known)
            mask = pod_filter.nodes(View.FUTURE, free)
            allowed = limits.nodes_within(ledger, ledger.queue_of(task), task.requests, View.FUTURE)
            if allowed is not None and not self._booking:
                mask = mask & allowed
            if not mask.any():
                return False
            # Fill the nodes that are held already, then take those that are closest to ready.
            ready = np.min([*_readiness(ledger, task)], axis=0).clip(-1, 1) + 4 * (taken > 0)

            def readiest(among: Mask) -> NodeInfo:
                return ledger.nodes.at(int(np.where(among, ready, -np.inf).argmax()))

            if (node_info := pod_filter.best(mask, wanted, readiest)) is None:
                return False
            count((task, node_info.row), 1)
            transaction.on_roll_back(count, (task, node_info.row), -1)
            held = allocation.reserve(pod_filter, node_info, Allocation(node_info.name), wanted)
            assert held is not None
            hold = Hold(held, TaskStatus.PIPELINED, ledger.now, PipelineCause.AHEAD, known)
            transaction.hold(task.uid, hold)
            return True

        return place

    def _amounts_of(self, name: str) -> Amounts:
        if name not in self._amounts:
            self._amounts[name] = self._table.amounts(name)[self._slots].astype(np.int64)
        return self._amounts[name]


def _known(start: float | None) -> float | None:
    return None if start == NEVER else start


def _readiness(ledger: Ledger, task: Task) -> Iterator[np.typing.NDArray[np.float64]]:
    for name, amount in task.requests.items():
        yield ledger.nodes.column(name).future / amount
