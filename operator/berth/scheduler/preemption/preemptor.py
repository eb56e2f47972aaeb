"""Choosing victims: the least harm that lets a task fit, on the best of the likely nodes."""

from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import Mask
from berth.ledger.index.preemptible import VictimClass
from berth.ledger.transaction import Transaction
from berth.model.pods import GangKey, Pod
from berth.model.resources import Resources, excess, fits
from berth.placement import scoring
from berth.placement.base import View
from berth.placement.filter import PodFilter
from berth.scheduler.preemption.policy import PreemptibleClasses, candidate_nodes
from berth.scheduler.preemption.selection import (
    FullDryRun,
    ResourceOnlyDryRun,
    Victims,
    VictimSelector,
    evict,
)
from berth.scheduler.preemption.victims import (
    SEVERITY_TERMS,
    VictimCost,
    VictimFinder,
    VictimGroup,
    total_cost,
)
from berth.scheduler.state.context import Context

_NODES_COMPARED = 16
_MOST_DRY_RUNS = 256
_FIRST_LOOK = 256
_RECENT_TRIED = 32

FitsOn = Callable[[NodeInfo], bool]


class _Candidate(NamedTuple):
    cost: VictimCost
    node_info: NodeInfo
    groups: list[VictimGroup]


@dataclass(slots=True)
class _SearchCursor:
    """Where the search for one member left off, so that the next of its shape goes on from it."""

    node_infos: Iterator[NodeInfo]
    passed: deque[NodeInfo] = field(default_factory=deque)
    last: _Candidate | None = None
    accepted: VictimCost = ()
    """The kind of harm that the last fresh search could not avoid."""

    def __iter__(self) -> Iterator[NodeInfo]:
        while self.passed:
            yield self.passed.popleft()
        while node_info := next(self.node_infos, None):
            yield node_info


class Preemptor:
    """The evictions for one job. They last only if the transaction is committed."""

    def __init__(
        self,
        context: Context,
        transaction: Transaction,
        preemptible: PreemptibleClasses,
        preemptor: Pod,
        lent: Collection[str],
        members: int = 1,
    ) -> None:
        """`lent` names the nodes whose room is the claimant's, which borrowers must give back."""
        self._context, self._ledger, self._transaction = context, context.ledger, transaction
        self._preemptible = preemptible
        self._queue = context.queue_name(preemptor)
        self._finder = VictimFinder(context, preemptible, preemptor, lent)
        self._selector = VictimSelector(context, self._queue)
        self._sample = max(1, _NODES_COMPARED // members)
        self._cursors: dict[Hashable, _SearchCursor] = {}
        self._recent_candidates: deque[str] = deque()
        self.victims: list[tuple[VictimGroup, Pod]] = []

    def make_room(
        self, pod_filter: PodFilter, fits_on: FitsOn, first: Iterable[NodeInfo]
    ) -> NodeInfo | None:
        """Make room under the queue's limits, and then on a node: one of `first`, if it will do."""
        savepoint, before = self._transaction.savepoint(), len(self.victims)
        preferred, node_info = [each for each in first if pod_filter.eligible[each.row]], None
        if self._make_quota(pod_filter.pod):
            if len(self.victims) > before and (free := pod_filter.nodes(View.FUTURE)).any():
                return scoring.best(self._ledger, pod_filter.pod, free, self._context.profile)
            node_info = self._on_node(pod_filter, fits_on, preferred)
        if node_info is None:
            self._transaction.roll_back(savepoint)
            while len(self.victims) > before:
                self._note(self.victims.pop()[0], taken=False)
        return node_info

    def select_victims_on_node(
        self, node_info: NodeInfo, pod: Pod, fits: Callable[[], bool]
    ) -> bool:
        choice = self._select_by_full_dry_run(
            self._finder.among(node_info.charges.values()), pod, fits
        )
        self._take(choice.groups if choice else [], pod)
        return choice is not None

    def reprieve(
        self, members: list[Pod], still_fit: Callable[[list[Pod], set[str]], bool]
    ) -> None:
        """Spare those whose room turned out not to be needed, given the later evictions."""
        ledger, placed = self._ledger, dict[str, list[Pod]]()
        for pod in members:
            placed.setdefault(ledger.holds[pod.uid].node, []).append(pod)
        far = [pod for pod in members if has_cross_node_constraints(pod)]
        free = {name: ledger.nodes.by_name[name].future() for name in placed}
        # Only where there is room to spare can a victim be put back.
        doubtful = [
            (group, pod)
            for group, pod in self.victims
            if group.entire_gang or fits(group.held, free.get(_node(group), group.held))
        ]
        spared: set[VictimGroup] = set()
        broken: set[GangKey | None] = {group.gang for group, _ in self.victims if group.entire_gang}
        for group, preemptor in sorted(doubtful, key=lambda e: (e[0].entire_gang, e[0].cost))[::-1]:
            if group.gang in broken and not group.entire_gang:
                continue
            nodes = {_node(group)} if group.hold else {pod.node for pod in group.pods}
            if any(pod.constraints.anti_affinity for pod in group.pods):
                nodes = set(placed)
            near = [pod for node in nodes for pod in placed.get(node, ())]
            savepoint = self._transaction.savepoint()
            evict(self._transaction, group, None)
            if still_fit([preemptor, *near, *far], nodes):
                spared.add(group)
                broken.discard(group.gang)
            else:
                self._transaction.roll_back(savepoint)
        self.victims = [entry for entry in self.victims if entry[0] not in spared]

    def _make_quota(self, pod: Pod) -> bool:
        """A limit is relieved by a victim on any node, if it is charged under that limit."""
        ledger = self._ledger
        for name in reversed(ledger.queues.ancestors[self._queue]):
            if not (limit := ledger.queues.by_name[name].limit):
                continue
            usage = self._context.shares.usage(name)
            wanted = {key: usage.get(key, 0) + n for key, n in pod.requests.items() if key in limit}
            if not (short := excess(wanted, limit)):
                continue
            classes = [
                victim_class
                for victim_class in self._preemptible
                if victim_class.queue in ledger.queues.subtree[name]
            ]
            most = {
                key: sum(ledger.preemptible.sums(r, key).sum() for r in classes) for key in short
            }
            if not fits(short, most) or not self._relieve(pod, short, classes):
                return False
        return True

    def _relieve(self, pod: Pod, short: Resources, classes: list[VictimClass]) -> bool:
        """Try those that the last member left over, then the newest, and only then all."""
        ledger, dry_run = self._ledger, ResourceOnlyDryRun(short)
        holders = [
            ledger.preemptible.holders.members.get(victim_class, {}) for victim_class in classes
        ]
        while self._recent_candidates and not any(
            self._recent_candidates[0] in each for each in holders
        ):
            self._recent_candidates.popleft()
        left = (ledger.charges.get(uid) for uid in islice(self._recent_candidates, _RECENT_TRIED))
        choice = self._selector.select(self._finder.among(filter(None, left)), dry_run)
        for count in (_FIRST_LOOK, None):
            if choice is None:
                uids = islice(chain.from_iterable(map(reversed, holders)), count)
                groups = self._finder.among(ledger.charges[uid] for uid in uids)
                self._recent_candidates = deque(
                    group.pods[0].uid for group in groups if dry_run.helps(group)
                )
                choice = self._selector.select(groups, dry_run)
        self._take(choice.groups if choice else [], pod)
        return choice is not None

    def _on_node(
        self, pod_filter: PodFilter, fits_on: FitsOn, preferred: list[NodeInfo]
    ) -> NodeInfo | None:
        pod, transaction = pod_filter.pod, self._transaction
        unopposed = pod_filter.allowed(View.FUTURE, pod_filter.eligible)
        # Arithmetic does not see that a victim may be the company that the pod's rules ask for.
        for simple in (unopposed, None):
            option_on = partial(self._candidate_on, pod_filter, fits_on, simple)
            best = next(filter(None, map(option_on, preferred)), None)
            if (best := best or self._search(pod_filter, option_on)) is None:
                return None
            savepoint = transaction.savepoint()
            for group in best.groups:
                evict(transaction, group, pod)
            if fits_on(best.node_info):
                self._record(best.groups, pod)
                return best.node_info
            transaction.roll_back(savepoint)
            self._cursors.clear()
        return None

    def _search(
        self, pod_filter: PodFilter, option_on: Callable[[NodeInfo], _Candidate | None]
    ) -> _Candidate | None:
        """Go on where the last member stopped, and start afresh if that would do worse harm."""
        shape = tuple(pod_filter.pod.requests.items()), pod_filter.pod.constraints.nodes
        if (cursor := self._cursors.get(shape)) and cursor.last:
            best = self._compare(cursor, option_on)
            if best and best.cost[:SEVERITY_TERMS] <= cursor.accepted:
                return best
        cursor = self._cursors[shape] = _SearchCursor(
            candidate_nodes(self._context, pod_filter, self._preemptible)
        )
        if best := self._compare(cursor, option_on):
            cursor.accepted = best.cost[:SEVERITY_TERMS]
        return best

    def _compare(
        self, cursor: _SearchCursor, option_on: Callable[[NodeInfo], _Candidate | None]
    ) -> _Candidate | None:
        """The best of a few nodes, or at first of more while those break a budget or a gang."""
        best = option_on(cursor.last.node_info) if cursor.last else None
        compared: list[NodeInfo] = []
        for node_info in islice(cursor, _MOST_DRY_RUNS):
            if option := option_on(node_info):
                compared.append(node_info)
                best = option if best is None or option.cost < best.cost else best
                harsh = not cursor.last and (
                    best.cost[0] or any(u.entire_gang for u in best.groups)
                )
                if len(compared) >= (4 * _NODES_COMPARED if harsh else self._sample):
                    break
        cursor.passed.extendleft(
            node_info for node_info in compared[::-1] if best and node_info is not best.node_info
        )
        cursor.last = best
        return best

    def _candidate_on(
        self, pod_filter: PodFilter, fits_on: FitsOn, simple: Mask | None, node_info: NodeInfo
    ) -> _Candidate | None:
        pod = pod_filter.pod
        if not (groups := self._finder.among(node_info.charges.values())):
            return None
        reserved = self._ledger.reservations.on_node.members.get(node_info.name)
        free = node_info.future()
        short = {key: lack for key, n in pod.requests.items() if (lack := n - free.get(key, 0)) > 0}
        if (
            short
            and simple is not None
            and simple[node_info.row]
            and not (node_info.held_ahead or reserved)
        ):
            choice = self._selector.select(groups, ResourceOnlyDryRun(short))
        else:
            choice = self._select_by_full_dry_run(groups, pod, partial(fits_on, node_info))
        return _Candidate(total_cost(*choice), node_info, choice.groups) if choice else None

    def _select_by_full_dry_run(
        self, groups: list[VictimGroup], pod: Pod, fits: Callable[[], bool]
    ) -> Victims | None:
        if terms := pod.constraints.affinity:
            selects = self._ledger.pod_counts.selects
            # The company that it asks for goes last, if at all.
            groups.sort(key=lambda group: any(selects(each.pods, group.pods[0]) for each in terms))
        return self._selector.select(groups, FullDryRun(self._transaction, pod, fits))

    def _take(self, groups: list[VictimGroup], preemptor: Pod) -> None:
        for group in groups:
            evict(self._transaction, group, preemptor)
        self._record(groups, preemptor)

    def _record(self, groups: list[VictimGroup], preemptor: Pod) -> None:
        for group in groups:
            self.victims.append((group, preemptor))
            if group.gang or group.disrupts:
                self._note(group, taken=True)

    def _note(self, group: VictimGroup, *, taken: bool) -> None:
        self._finder.note(group, taken=taken)
        self._selector.allowance.spend(group.disrupts, 1 if taken else -1)


def _node(group: VictimGroup) -> str:
    return group.hold.node if group.hold else group.pods[0].node


def has_cross_node_constraints(pod: Pod) -> bool:
    rules = pod.constraints
    return bool(rules.anti_affinity or rules.spread or rules.claims)
