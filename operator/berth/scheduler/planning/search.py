"""The search for a gang's placement: depth first through its tree, with a bound on its steps.

Each choice is a generator, which yields once for every way to make it. When it is resumed it undoes
that way and tries the next. All state changes go through the transaction.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple, Protocol

import numpy as np

from berth.ledger.index.node_table import Mask
from berth.ledger.transaction import Transaction
from berth.model.holds import Hold, PipelineCause
from berth.model.tasks import Task
from berth.placement.domains import Domains
from berth.scheduler.planning import topology
from berth.scheduler.planning.capacity import Capacity, Demand
from berth.scheduler.planning.demand import Demands
from berth.scheduler.planning.job import Job
from berth.scheduler.planning.symmetry import Symmetry
from berth.scheduler.planning.tree import Group
from berth.scheduler.preemption.cost import TotalCost

Place = Callable[[Task, Mask | None], bool]
Choices = Iterator[None]

_BACKTRACKS_A_DOMAIN = 32
"""How often the quick pass goes back on a choice before it turns to the next domain."""
_FEW_NODES = 8
_PLACEMENTS_COMPARED = 256
_MOST_COMPARED = 8
_PLACEMENTS_PREFERRED = 1024
_MOST_PREFERRED = 32


class Evictions(Protocol):
    """What the search needs of a placer that may evict."""

    def cost(self) -> TotalCost:
        """That of the victims so far."""

    def confirm(self, members: list[Task]) -> bool:
        """Spare needless victims, and say whether the plan stands."""

    def other_victims(self, task: Task, node: str, go_on: Callable[[], bool]) -> Choices:
        """Place the task on the node with each set of victims for which `go_on` holds."""


class Budget(NamedTuple):
    steps: int
    """The placements that may be tried beyond those of the plan itself."""
    first_domain: int = 0
    """How many of the best domains to leave for last, since earlier searches got no further."""


class Problem(NamedTuple):
    job: Job
    root: Group
    capacity: Capacity
    promises: Mapping[str, Hold] = {}
    reserved: Mask | None = None


class _OutOfStepsError(Exception):
    pass


class Search:
    def __init__(
        self,
        transaction: Transaction,
        problem: Problem,
        place: Place,
        budget: Budget,
        evictions: Evictions | None = None,
        to_beat: TotalCost | None = None,
    ) -> None:
        """With `to_beat`, only a plan that does less harm counts."""
        self._transaction, self._ledger = transaction, transaction.ledger
        self._problem, self._capacity, self._budget = problem, problem.capacity, budget
        self._place_task, self._evictions, self._to_beat = place, evictions, to_beat
        self._missing = problem.job.missing.offer(problem.job.members)
        self._demands = Demands(self._capacity.shapes, self._missing, problem.root)
        self._symmetry = Symmetry(
            self._ledger, problem.root, self._capacity, problem.reserved is not None,
            evicts=evictions is not None, improves=to_beat is not None,
        )  # fmt: skip
        self._placed: list[Task] = []
        self._allowed: dict[Hashable, Mask | None] = {}
        """For members or groups that are alike, the nodes that are not ruled out yet."""
        self._masks: list[Mask | None] = []
        """Those whose `id` is in a key, kept so that no other gets the same."""
        self._steps = self._backtracks = 0
        # Once there is a plan, going back seldom finds a better one among many nodes.
        self._effort = _FEW_NODES / max(self._ledger.nodes.count, _FEW_NODES) if to_beat else 1
        self._quota = int(_BACKTRACKS_A_DOMAIN * self._effort**2)
        self._thorough = False
        self.complete = True
        """No choice was left untried, so that if there is no plan, none exists."""
        self.failed_domains = 0

    def run(self) -> list[Task] | None:
        """The members that are placed. A quick pass goes first, and a thorough one if need be."""
        savepoint, size = self._transaction.savepoint(), len(self._problem.job.members)
        for self._thorough in (False, True):
            self.complete, self._backtracks = True, self._quota
            self._steps = self._budget.steps + size
            if self._thorough:
                self._steps = int(self._steps * self._effort)
            elif not self._to_beat:
                self._steps += 3 * size + 2 * _PLACEMENTS_PREFERRED
            with suppress(_OutOfStepsError):
                for _ in self._group(self._problem.root, None, outermost=True):
                    return list(self._placed)
            self._transaction.roll_back(savepoint)
            if self.complete:
                break
        return None

    # A group

    def _group(self, group: Group, within: Mask | None, *, outermost: bool) -> Choices:
        """`outermost` says that no group above it has a choice of domains."""
        savepoint = self._transaction.savepoint()
        if demand := self._demands.of(group):
            for mask in self._domains(group, demand, within, outermost):
                if outermost and group.has_rule:
                    self._backtracks = self._quota
                for _ in self._items(group, mask, outermost=outermost and not group.has_rule):
                    yield
                    if not self._may_backtrack():
                        self._transaction.roll_back(savepoint)
                        return
            self._transaction.roll_back(savepoint)
        if group is not self._problem.root:
            yield from self._pass_over(group.members)

    def _items(self, group: Group, within: Mask | None, *, outermost: bool) -> Choices:
        """A stack takes the place of recursion, since a group may have thousands of members."""

        def choices(index: int) -> Choices:
            if index and self._is_careful and not self._rest_could_fit(group, index, within):
                return iter(())
            if isinstance(item := group.items[index], Group):
                return self._group(item, within, outermost=outermost)
            return self._member(group, index, item, within)

        stack = [choices(0)]
        while stack:
            if next(stack[-1], False) is False:
                stack.pop()
            elif len(stack) < len(group.items):
                stack.append(choices(len(stack)))
            elif group is self._problem.root:
                yield from self._finish()
            else:
                yield

    def _finish(self) -> Choices:
        savepoint, evictions = self._transaction.savepoint(), self._evictions
        if not self._missing and (not evictions or evictions.confirm(self._placed)):
            yield
        self._transaction.roll_back(savepoint)

    def _domains(
        self, group: Group, demand: Demand, within: Mask | None, outermost: bool
    ) -> Iterator[Mask | None]:
        size = len(group.members)
        compared = min(_PLACEMENTS_COMPARED // size, _MOST_COMPARED)
        if not (self._evictions and outermost) or self._thorough or self._to_beat:
            compared = 0
        self._masks.append(within)
        key = (id(within), group.signature) if self._missing.spare == 0 else group
        required = self._required(group, demand, self._allowed.get(key, within), outermost)
        for mask in self._cheapest_first(group, required, compared, tuple):
            preferred = self._preferred(group, demand, mask, compares=compared > 1)
            yield from self._cheapest_first(
                group, preferred, compared, TotalCost.with_lost_work_last
            )
            if group.required and mask is not None:
                self.failed_domains += outermost and not self._thorough
                self._rule_out(key, within, mask)

    def _required(
        self, group: Group, demand: Demand, within: Mask | None, outermost: bool
    ) -> Iterator[Mask | None]:
        if group.required is None:
            if self._capacity.could_hold(demand, within)[0]:
                yield within
            return
        domains = group.required.domains
        if pinned := topology.pinned(domains, group.rows):
            within = _inside(domains, pinned, within)
        order = topology.ordered(self._capacity, group.required, demand, within, self._hints(group))
        if outermost and not self._keeps_promises(group):
            order = np.roll(order, -self._budget.first_domain)
        for domain in order:
            yield _inside(domains, domain, within)

    def _preferred(
        self, group: Group, demand: Demand, within: Mask | None, *, compares: bool
    ) -> Iterator[Mask | None]:
        """A domain that needs victims is tried only if its cost is compared with that of none."""
        level, capacity = group.preferred, self._capacity
        if level is None or self._thorough or self._to_beat or self._keeps_promises(group):
            yield within
            return
        hints, most = self._hints(group), _PLACEMENTS_PREFERRED // len(group.members)
        free = topology.ordered(capacity, level, demand, within, hints, step=0)
        # A rule that the count does not see may refuse the tight ones, so try the emptiest too.
        if len(free) > 2 * (half := max(min(most, _MOST_PREFERRED) // 2, 1)):
            free = np.concatenate((free[:half], free[-half:]))
        yield from (_inside(level.domains, domain, within) for domain in free)
        if demand.counts.sum() > 1:
            yield from topology.fewest(capacity, level, demand, within)
        yield within
        for domain in topology.ordered(capacity, level, demand, within, hints) if compares else ():
            yield _inside(level.domains, domain, within)

    def _cheapest_first(
        self,
        group: Group,
        masks: Iterator[Mask | None],
        most: int,
        order: Callable[[TotalCost], tuple[Any, ...]],
    ) -> Iterable[Mask | None]:
        """Plan the group in the first few of these, and order them by what they cost."""
        if most < 2 or not self._evictions:
            return masks
        first = list(zip(range(2), masks, strict=False))
        masks = chain((mask for _, mask in first), masks)
        costs: list[tuple[TotalCost, Mask | None]] = []
        before = self._evictions.cost()
        for mask in masks if len(first) > 1 else ():
            savepoint, placed = self._transaction.savepoint(), len(self._placed)
            self._backtracks = self._quota
            for _ in self._items(group, mask, outermost=False):
                rows = [self._row(task) for task in self._placed[placed:]]
                cost = self._evictions.cost()._replace(spread=topology.spread(group, rows))
                costs.append((cost, mask))
                break
            self._transaction.roll_back(savepoint)
            if len(costs) == most or (costs and costs[-1][0].groups == before.groups):
                break
        return chain((mask for _, mask in sorted(costs, key=lambda each: order(each[0]))), masks)

    def _hints(self, group: Group) -> topology.Hints:
        promises, nodes = self._problem.promises, self._ledger.nodes
        names = (
            {promises[t.uid].node for t in group.members if t.uid in promises} if promises else ()
        )
        promised = [each.row for each in map(nodes.live, names) if each]
        coming = max(group.size - len(group.members), 0)
        return topology.Hints(promised, self._problem.reserved, self._problem.root.rows, coming)

    def _keeps_promises(self, group: Group) -> bool:
        promises = self._problem.promises
        holds = (promises.get(task.uid) for task in group.members) if promises else ()
        return any(hold and hold.cause is not PipelineCause.AHEAD for hold in holds)

    def _rest_could_fit(self, group: Group, index: int, within: Mask | None) -> bool:
        return bool(self._capacity.could_hold(self._demands.of_rest(group, index), within)[0])

    # A member

    def _member(self, group: Group, index: int, task: Task, within: Mask | None) -> Choices:
        """Put it on a node; failing that, put no more members like it there; and so on."""
        if not self._missing.wants(task):
            yield from self._pass_over([task])
            return
        transaction, entry = self._transaction, self._transaction.savepoint()
        key, alike = self._symmetry.alike_from(group, index)
        is_last_kind = alike == self._missing.gang.supply + self._missing.expected
        while (allowed := self._allowed.get(key, within)) is None or allowed is not _NOWHERE:
            savepoint = transaction.savepoint()
            if not self._place(task, allowed):
                break
            row, evicted = self._row(task), self._has_victims()
            if worth_it := self._is_worth_it():
                self._count(task, row)
                yield
            transaction.roll_back(savepoint)
            same = self._symmetry.equivalent(task, row, is_last_kind and worth_it)
            if same is None:
                transaction.roll_back(entry)
                return
            if not self._may_backtrack():
                transaction.roll_back(entry)
                return
            if evicted and self._evictions and self._symmetry.victims_matter:
                name = self._ledger.nodes.at(row).name
                for _ in self._evictions.other_victims(task, name, self._may_go_on):
                    self._count(task, row)
                    yield
            if not self._has_places(task, self._rule_out(key, within, same), alike):
                break
        if not group.is_segment:
            self._set_allowed(key, _NOWHERE)
            yield from self._pass_over([task])
        transaction.roll_back(entry)

    def _place(self, task: Task, allowed: Mask | None) -> bool:
        """The thorough pass tries the nodes first that the member's kind would fill best."""
        self._spend()
        if self._thorough and task.uid not in self._problem.promises:
            tight = self._capacity.tightest(task, allowed)
            if tight is not None and self._place_task(task, tight):
                return True
        return self._place_task(task, allowed)

    def _count(self, task: Task, row: int) -> None:
        self._take((task, row), 1)
        self._transaction.on_roll_back(self._take, (task, row), -1)

    def _take(self, placed: tuple[Task, int], sign: int) -> None:
        self._missing.count(placed[0], sign)
        self._capacity.take(placed, sign)
        if sign > 0:
            self._placed.append(placed[0])
        else:
            self._placed.pop()

    def _pass_over(self, tasks: list[Task]) -> Choices:
        savepoint, missing = self._transaction.savepoint(), self._missing
        for task in tasks:
            missing.pass_over(task)
            self._transaction.on_roll_back(missing.pass_over, task, -1)
        if all(map(missing.can_do_without, tasks)):
            yield
        self._transaction.roll_back(savepoint)

    def _has_places(self, task: Task, allowed: Mask, alike: int) -> bool:
        places = self._capacity.places()[self._capacity.shapes.shape_of[task.uid]]
        return bool(places @ allowed >= max(alike - self._missing.spare_like(task), 1))

    def _rule_out(self, key: Hashable, within: Mask | None, nodes: Mask) -> Mask:
        allowed = self._allowed.get(key, within)
        allowed = ~nodes if allowed is None else allowed & ~nodes
        self._set_allowed(key, allowed)
        return allowed

    def _set_allowed(self, key: Hashable, allowed: Mask) -> None:
        if key in self._allowed:
            self._transaction.on_roll_back(self._allowed.__setitem__, key, self._allowed[key])
        else:
            self._transaction.on_roll_back(self._allowed.pop, key, None)
        self._allowed[key] = allowed

    def _row(self, task: Task) -> int:
        return self._ledger.nodes.by_name[self._ledger.holds[task.uid].node].row

    # Bounds

    @property
    def _is_careful(self) -> bool:
        """Whether to count what is left before each step, which a first descent does not repay."""
        return self._thorough or self._backtracks < self._quota

    def _has_victims(self) -> bool:
        return bool(
            self._evictions and self._symmetry.victims_matter and self._evictions.cost().groups
        )

    def _is_worth_it(self) -> bool:
        if not (self._to_beat and self._evictions):
            return True
        return self._evictions.cost().harm < self._to_beat.harm

    def _may_go_on(self) -> bool:
        if not self._may_backtrack():
            return False
        self._spend()
        return self._is_worth_it()

    def _may_backtrack(self) -> bool:
        self._backtracks -= 1
        self.complete &= self._thorough or self._backtracks >= 0
        return self._thorough or self._backtracks >= 0

    def _spend(self) -> None:
        self._steps -= 1
        if self._steps < 0:
            self.complete = False
            raise _OutOfStepsError


_NOWHERE: Mask = np.zeros(0, np.bool_)


def _inside(domains: Domains, domain: int, within: Mask | None) -> Mask:
    mask: Mask = domains.ids == domain
    return mask if within is None else mask & within
