"""Choosing victims: the least costly that let a task fit, on the best of the likely nodes."""

from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from berth.ledger.charges import Charge
from berth.ledger.devices.window import FUTURE
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import LabelCodes, Mask
from berth.ledger.index.preemptible import VictimClass
from berth.ledger.index.queue_tree import Limit
from berth.ledger.ledger import Ledger
from berth.ledger.transaction import Transaction
from berth.model.holds import PipelineCause
from berth.model.resources import fits, total
from berth.model.tasks import Task
from berth.placement import pod_affinity
from berth.placement.base import View
from berth.placement.filter import PodFilter
from berth.scheduler.preemption.candidates import candidate_nodes
from berth.scheduler.preemption.cost import TotalCost
from berth.scheduler.preemption.devices import by_device
from berth.scheduler.preemption.limit_relief import LimitRelief
from berth.scheduler.preemption.policy import Preemptible
from berth.scheduler.preemption.selection import (
    FullDryRun,
    ResourceOnlyDryRun,
    Victims,
    VictimSelector,
    evict,
)
from berth.scheduler.preemption.victims import VictimFinder, VictimGroup

_NODES_COMPARED = 16
_MOST_DRY_RUNS = 256
_by_cost = attrgetter("cost")

FitsOn = Callable[[NodeInfo], bool]
VictimsFor = dict[VictimGroup, Task]
"""Each group of victims, and the member of the job that it makes room for."""
Repelling = list[tuple[LabelCodes[str], dict[int, list[Charge]]]]
"""For each anti-affinity rule that spans nodes, the pods in the way by their domain."""


class _Candidate(NamedTuple):
    cost: TotalCost
    node_info: NodeInfo
    groups: list[VictimGroup]


CandidateOn = Callable[[NodeInfo], _Candidate | None]


@dataclass(slots=True)
class _SearchCursor:
    """Where the search for one member left off, so that the next of its shape goes on from it."""

    node_infos: Iterator[NodeInfo]
    within: Mask | None
    passed: deque[NodeInfo] = field(default_factory=deque)
    last: _Candidate | None = None
    accepted: tuple[int, tuple[float, ...]] = (0, ())
    """The budget violations and the worst victim that the last fresh search could not avoid."""

    def __iter__(self) -> Iterator[NodeInfo]:
        while self.passed:
            yield self.passed.popleft()
        while node_info := next(self.node_infos, None):
            yield node_info


class Preemptor:
    """The evictions for one job. `victims` follows the transaction when it is rolled back."""

    def __init__(
        self,
        transaction: Transaction,
        preemptible: Preemptible,
        preemptor: Task,
        lent: Collection[str],
        members: int = 1,
    ) -> None:
        """`lent` names the nodes whose room is the preemptor's, which borrowers must give back."""
        self._transaction, self._ledger = transaction, transaction.ledger
        self._preemptible = preemptible
        self._queue = self._ledger.queue_of(preemptor)
        self._finder = VictimFinder(preemptible, preemptor, lent)
        self._selector = VictimSelector(self._ledger.budgets, preemptible.reclaim)
        self._sample = min(max(1, 4 * _NODES_COMPARED // members), _NODES_COMPARED)
        self._cursors: dict[Hashable, _SearchCursor] = {}
        self._relief = LimitRelief(preemptible, self._finder, self._selector)
        self.victims: VictimsFor = {}

    def cost(self) -> TotalCost:
        """That of all the victims so far, which the ledger has debited from their budgets."""
        allowed = self._ledger.budgets.allowed
        debits = total(group.disrupts for group in self.victims if group.budgets)
        violations = sum(min(count, max(-allowed(uid), 0)) for uid, count in debits.items())
        return TotalCost.of([each.cost for each in self.victims], violations)

    def make_room(
        self,
        pod_filter: PodFilter,
        fits_on: FitsOn,
        choose: Callable[[Mask], NodeInfo],
        first: Collection[NodeInfo],
    ) -> NodeInfo | None:
        """Make room under the queue's limits, and then on a node: one of `first`, if it will do."""
        ledger, task = self._ledger, pod_filter.task
        self._prepare_for(task)
        for passed, within in self._relief.choices(self._queue, pod_filter):
            savepoint, before = self._transaction.savepoint(), len(self.victims)
            there = pod_filter if within is None else PodFilter(ledger, task, within)
            if all(self._relieve(task, each) for each in passed):
                has_evicted = len(self.victims) > before
                if has_evicted and (free := there.best(there.nodes(View.FUTURE), FUTURE, choose)):
                    return free
                preferred = [each for each in first if there.eligible[each.row]]
                if node_info := self._on_node(there, fits_on, preferred):
                    return node_info
            self._transaction.roll_back(savepoint)
        return None

    def stands(self) -> bool:
        """Whether the finished plan keeps to the rules of reclaim as a whole."""
        taken = [each.holding for each in self.victims if each.cause is PipelineCause.RECLAIM]
        reclaim = self._preemptible.reclaim
        estimated = any(each.devices for each in self.victims.values())
        return not taken or reclaim is None or reclaim.stands(taken, estimated=estimated)

    def select_victims_on_node(
        self, node_info: NodeInfo, task: Task, fits: Callable[[], bool]
    ) -> bool:
        self._prepare_for(task)
        groups = self._finder.among(node_info.charges.values())
        selected = self._select_by_full_dry_run(groups, task, fits)
        self._take(selected.groups if selected else [], task)
        return selected is not None

    def each_set_of_victims(
        self, node_info: NodeInfo, task: Task, fits: Callable[[], bool], go_on: Callable[[], bool]
    ) -> Iterator[None]:
        """Take each set that makes room on the node, in turn. `go_on` is asked of every part."""
        transaction, ledger = self._transaction, self._ledger
        self._prepare_for(task)
        groups = self._groups_for(node_info, node_info.charges, self._repelling(task))
        dry_run, violate = FullDryRun(transaction, task, fits), not ledger.budgets.strict

        def extend(start: int) -> Iterator[None]:
            for index, group in enumerate(groups[start:], start + 1):
                taken = any(each.uid in ledger.preemptor_of for each in group.tasks)
                if taken or not (admitted := self._selector.admit(group, dry_run, violate)):
                    continue
                savepoint = transaction.savepoint()
                self._take([admitted], task)
                if go_on():
                    yield from [None] if fits() else extend(index)
                transaction.roll_back(savepoint)

        return extend(0)

    def reprieve(
        self, members: list[Task], still_fit: Callable[[list[Task], set[str]], bool]
    ) -> None:
        """Spare the victims that later evictions have made needless."""
        ledger, transaction, placed = self._ledger, self._transaction, dict[str, list[Task]]()
        for task in members:
            placed.setdefault(ledger.holds[task.uid].node, []).append(task)
        far = [task for task in members if has_cross_node_constraints(ledger, task)]
        free = {name: ledger.nodes.by_name[name].future() for name in placed}
        # Only where there is room to spare can a victim be put back.
        doubtful = [
            group
            for group in self.victims
            if len(group.tasks) > 1
            or group.entire_gang
            or fits(group.held, free.get(group.node, group.held))
        ]
        broken = {group.gang for group in self.victims if group.entire_gang}
        for group in sorted(doubtful, key=lambda each: (each.entire_gang, each.cost))[::-1]:
            if group.gang in broken and not group.entire_gang:
                continue
            nodes = {group.node} if group.hold else {task.node for task in group.tasks}
            if any(task.constraints.anti_affinity for task in group.tasks):
                nodes = set(placed)
            near = [task for node in nodes for task in placed.get(node, ())]
            savepoint, preemptor = transaction.savepoint(), self.victims[group]
            evict(transaction, group, None)
            if still_fit([preemptor, *near, *far], nodes):
                transaction.on_roll_back(self._set_victim, group, preemptor)
                self._set_victim(group, None)
                broken.discard(group.gang)
            else:
                transaction.roll_back(savepoint)

    def _prepare_for(self, task: Task) -> None:
        if task.gang and self._preemptible.reclaim:
            self._preemptible.reclaim.prepare_for(task.requests)

    def _relieve(self, task: Task, limit: Limit) -> bool:
        groups = self._relief.victims(task, limit)
        self._take(groups or [], task)
        return groups is not None

    def _on_node(
        self, pod_filter: PodFilter, fits_on: FitsOn, preferred: list[NodeInfo]
    ) -> NodeInfo | None:
        transaction = self._transaction
        unopposed = pod_filter.allowed(View.FUTURE, pod_filter.eligible)
        repelling = self._repelling(pod_filter.task)
        # Arithmetic does not see that a victim may be what satisfies the pod's required affinity.
        # If its choice fails for that, the second pass asks every rule.
        for simple in (unopposed, None):
            candidate_on = partial(self._candidate_on, pod_filter, fits_on, simple, repelling)
            best = next(filter(None, map(candidate_on, preferred)), None)
            if (best := best or self._search(pod_filter, candidate_on, repelling)) is None:
                return None
            savepoint = transaction.savepoint()
            self._take(best.groups, pod_filter.task)
            if fits_on(best.node_info):
                return best.node_info
            transaction.roll_back(savepoint)
            self._cursors.clear()
        return None

    def _search(
        self, pod_filter: PodFilter, candidate_on: CandidateOn, repelling: Repelling
    ) -> _Candidate | None:
        """Go on where the last member stopped, or start afresh if that takes worse victims."""
        task, devices = pod_filter.task, pod_filter.devices
        signature = task.devices and task.devices.signature
        shape = tuple(task.requests.items()), task.constraints.nodes, signature
        if (
            (cursor := self._cursors.get(shape))
            and cursor.last
            and cursor.within is pod_filter.within
        ):
            best = self._compare(cursor, candidate_on)
            if (
                best
                and best.cost.harm <= cursor.accepted
                and pod_filter.eligible[best.node_info.row]
            ):
                return best
        afar = self._clearable(repelling)
        if devices and (remote := devices.reaching_remote()) is not None:
            afar = remote if afar is None else afar | remote
        node_infos = candidate_nodes(
            self._ledger, pod_filter, self._preemptible, afar, mixed=self._sample == _NODES_COMPARED
        )
        cursor = self._cursors[shape] = _SearchCursor(node_infos, pod_filter.within)
        if best := self._compare(cursor, candidate_on):
            cursor.accepted = best.cost.harm
        return best

    def _compare(self, cursor: _SearchCursor, candidate_on: CandidateOn) -> _Candidate | None:
        """The best of a few nodes, or at first of more while those break a budget or a gang."""
        best = candidate_on(cursor.last.node_info) if cursor.last else None
        compared: list[NodeInfo] = []
        for node_info in islice(cursor, _MOST_DRY_RUNS):
            if candidate := candidate_on(node_info):
                compared.append(node_info)
                best = candidate if best is None or candidate.cost < best.cost else best
                breaks = best.cost.budget_violations or any(g.entire_gang for g in best.groups)
                wanted = 4 * _NODES_COMPARED if breaks and not cursor.last else self._sample
                if len(compared) >= wanted:
                    break
        others = (each for each in compared[::-1] if best and each is not best.node_info)
        cursor.passed.extendleft(others)
        cursor.last = best
        return best

    def _candidate_on(
        self,
        pod_filter: PodFilter,
        fits_on: FitsOn,
        simple: Mask | None,
        repelling: Repelling,
        node_info: NodeInfo,
    ) -> _Candidate | None:
        """Select victims on one node. `simple` has the nodes where only resources are lacking."""
        task = pod_filter.task
        free, is_simple = node_info.future(), simple is not None and simple[node_info.row]
        short = {k: lack for k, n in task.requests.items() if (lack := n - free.get(k, 0)) > 0}
        charges = node_info.charges
        if pod_filter.devices and node_info.node:
            wanted = pod_filter.devices.wanted_on(node_info.node)
            holders = self._ledger.devices.usage.holders(wanted)
            lacks_only_devices = is_simple and short.keys() <= node_info.node.from_devices
            charges = holders if lacks_only_devices else {**charges, **holders}
            is_simple = False
        if not (groups := self._groups_for(node_info, charges, repelling)):
            return None
        held = node_info.held_ahead or node_info.name in self._ledger.reservations.on_node
        if short and is_simple and not held:
            selected = self._selector.select(groups, ResourceOnlyDryRun(short))
        else:
            fits = partial(fits_on, node_info)
            selected = self._select_by_full_dry_run(groups, task, fits)
            if task.devices and (reordered := by_device(self._ledger, groups)):
                other = self._select_by_full_dry_run(reordered, task, fits)
                selected = min(filter(None, (selected, other)), key=_by_cost, default=None)
        return _Candidate(selected.cost, node_info, selected.groups) if selected else None

    def _repelling(self, task: Task) -> Repelling:
        """A gang also evicts from the rest of a domain. A lone pod does as kube-scheduler does."""
        found: Repelling = []
        for topology, charges in pod_affinity.repelling(self._ledger, task) if task.gang else ():
            by_domain: dict[int, list[Charge]] = {}
            for charge in charges:
                if domain := topology.ids[self._ledger.nodes.by_name[charge.node].row]:
                    by_domain.setdefault(domain, []).append(charge)
            found.append((topology, by_domain))
        return found

    def _clearable(self, repelling: Repelling) -> Mask | None:
        """The nodes whose domains have pods that repel the task, if all of those may go."""
        if not repelling:
            return None
        some, kept = np.zeros((2, self._ledger.nodes.size), np.bool_)
        for topology, by_domain in repelling:
            staying = [
                domain
                for domain, charges in by_domain.items()
                if any(VictimClass.of(each) not in self._preemptible.classes for each in charges)
            ]
            some |= np.isin(topology.ids, list(by_domain))
            kept |= np.isin(topology.ids, staying)
        return np.asarray(some & ~kept)

    def _groups_for(
        self, node_info: NodeInfo, charges: Mapping[str, Charge], repelling: Repelling
    ) -> list[VictimGroup]:
        for topology, by_domain in repelling:
            others = by_domain.get(topology.ids[node_info.row], ())
            charges = {**charges, **{each.task.uid: each for each in others}}
        return self._finder.among(charges.values())

    def _select_by_full_dry_run(
        self, groups: list[VictimGroup], task: Task, fits: Callable[[], bool]
    ) -> Victims | None:
        dry_run, terms = FullDryRun(self._transaction, task, fits), task.constraints.affinity
        if not terms:
            return self._selector.select(groups, dry_run)
        # Evict last the pods that satisfy the preemptor's required affinity. Taking the very last
        # can make the selection fail, so it is then tried with fewer of them.
        selects = self._ledger.pod_counts.selects
        needed = [g for g in groups if any(selects(each.pods, g.tasks[0]) for each in terms)]
        others = [group for group in groups if group not in needed]
        counts = sorted({len(needed), max(len(needed) - 1, 0), 0}, reverse=True)
        choices = (self._selector.select(others + needed[:count], dry_run) for count in counts)
        return next(filter(None, choices), None)

    def _take(self, groups: list[VictimGroup], preemptor: Task) -> None:
        for group in groups:
            evict(self._transaction, group, preemptor)
            self._transaction.on_roll_back(self._set_victim, group, None)
            self._set_victim(group, preemptor)

    def _set_victim(self, group: VictimGroup, preemptor: Task | None) -> None:
        if preemptor:
            self.victims[group] = preemptor
        else:
            del self.victims[group]
        if group.gang:
            self._finder.set_taken(group, preemptor is not None)


def has_cross_node_constraints(ledger: Ledger, task: Task) -> bool:
    rules, is_remote = task.constraints, task.devices and ledger.devices.inventory.remote.members
    return bool(rules.anti_affinity or rules.spread or rules.claims or is_remote)
