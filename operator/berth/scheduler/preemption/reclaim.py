"""What one job may take back from other queues.

The same two tests, "within what it deserves" and "within its share", serve both sides. The job's
queue must pass one with the job added, and the victim's must fail that with the victim counted. So
the victim's replacement cannot reclaim in return.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import IntEnum, auto
from functools import cached_property
from typing import NamedTuple

from berth.ledger.charges import Preemptibility
from berth.ledger.index.preemptible import VictimClass
from berth.ledger.index.queue_usage import ByNodeSet
from berth.ledger.ledger import Ledger
from berth.model.flavors import NodeSet
from berth.model.holds import PipelineCause
from berth.model.resources import (
    NOTHING,
    PODS,
    Resources,
    accumulate,
    excess,
    grain,
    largest,
    round_down,
    total,
)
from berth.scheduler.quota import deserved
from berth.scheduler.quota.entitlement import claimed, occupied
from berth.scheduler.state.context import Context

_RECLAIMABLE = (Preemptibility.TO_RECLAIM, Preemptibility.AS_STARVED)


class Ground(IntEnum):
    """Why a task may be a victim, from the least costly to the most."""

    RELEASE = auto()
    """Its promise is taken over, which evicts no pod."""
    MOVE = auto()
    """Room is held elsewhere for its replacement."""
    OVER_SHARE = auto()
    OVER_DESERVED = auto()
    """Its queue is within its share, but has more than it deserves."""
    PRIORITY = auto()
    WITHIN_DESERVED = auto()
    """Its queue has no more than it deserves. Only a job that is larger than it may take it, and
    only from a queue that had more when the attempt began.
    """

    @property
    def cause(self) -> PipelineCause:
        if self is Ground.RELEASE:
            return PipelineCause.RELEASE
        if self is Ground.MOVE:
            return PipelineCause.MOVE
        return PipelineCause.PREEMPTION if self is Ground.PRIORITY else PipelineCause.RECLAIM


class Right(IntEnum):
    """What the job's queue stays within, with the job added."""

    NONE = 0
    SHARE = 1
    DESERVED = 2
    DESERVED_IN_FULL = 3
    """And there is enough for all that the queues deserve."""


class Holding(NamedTuple):
    """What a victim holds, and whose it is."""

    queue: str
    node_set: NodeSet
    amounts: Resources
    is_held_ahead: bool


Gone = Mapping[tuple[str, NodeSet], Resources]
"""By queue and node set, what is being taken that the ledger still counts."""


class Reclaim:
    """Make it before anything is placed or evicted for the job, with the shares refreshed."""

    def __init__(
        self,
        context: Context,
        queue: str,
        requests: Resources,
        member: Resources,
        node_sets: Collection[NodeSet],
    ) -> None:
        """It could run in `node_sets`, and `member` is the least of it that can go to one."""
        self._ledger, self._shares, self._turns = context.ledger, context.shares, context.turns
        self._queue, self._requests, self._member = queue, requests, member
        self.node_sets = node_sets
        self._path = self._ledger.queues.ancestors[queue]
        self._before = {
            name: {key: dict(each) for key, each in claimed(self._ledger, name).items()}
            for name in self._path
        }
        self._rights: dict[tuple[int, NodeSet], Right] = {}
        self._closed: set[tuple[int, NodeSet]] = set()
        self._standings: dict[tuple[str, NodeSet, tuple[str, ...], bool], Ground] = (
            self._shares.memo.setdefault(Ground, {})
        )
        """Before any eviction. They are the same for every job."""

    def right(self, depth: int, node_set: NodeSet) -> Right:
        """Against a queue that has `depth` queues of its path in common with the job's."""
        if (found := self._rights.get((depth, node_set))) is None:
            levels = _below(self._path, depth)
            usages = [_plus(self._before[name], node_set, self._requests) for name in levels]
            found = self._right_with(levels, usages, node_set)
            if found < Right.DESERVED and self._may_be_divided(levels, node_set):
                usages = [self._divided(name, node_set) for name in levels]
                found = max(found, self._right_with(levels, usages, node_set))
            self._rights[depth, node_set] = found
        return found

    @property
    def is_possible(self) -> bool:
        return any(self.right(d, e) for d in range(len(self._path)) for e in self.node_sets)

    @cached_property
    def is_deserved(self) -> bool:
        """Whether what the job's queue or an ancestor deserves covers the job somewhere."""
        queues, asked = self._ledger.queues.by_name, self._requests
        return any(
            deserved.is_within(queues[name], _plus(usage, each, asked), each.flavor, asked)
            or (self._member != asked and self.right(depth, each) >= Right.DESERVED)
            for depth, (name, usage) in enumerate(self._before.items())
            for each in self.node_sets
        )

    def classes(self, *, anywhere: bool) -> dict[VictimClass, Ground]:
        """All that it may take from. Unless `anywhere`, only where the job could run."""
        ledger = self._ledger
        sets = ledger.nodes.capacity_of if anywhere else self.node_sets
        depths = range(len(self._path))
        rights = tuple(
            (d, each, right) for d in depths for each in sets if (right := self.right(d, each))
        )
        key, known = (self._queue, rights), self._shares.memo.setdefault(VictimClass, {})
        # With a half-life the answer also changes with time.
        if key not in known or ledger.settings.fair_share.half_life:
            open_sets = {each for _, each, _ in rights}
            known[key] = {
                each: ground
                for other, classes in ledger.preemptible.classes_of.members.items()
                if open_sets and other not in ("", self._queue)
                for each in classes
                if each.preemptibility in _RECLAIMABLE
                and each.node_set in open_sets
                and (ground := self.ground_of_class(each))
            }
        return dict(known[key])

    def ground_of_class(self, victims: VictimClass) -> Ground | None:
        """For the first victim of the class, whatever its size."""
        queues, queue, node_set = self._ledger.queues, victims.queue, victims.node_set
        held, ahead = victims.resources, victims.preemptibility is Preemptibility.AS_STARVED
        depth = queues.common_depth(self._queue, queue)
        if not (right := self.right(depth, node_set)):
            return None
        levels, worst = _below(queues.ancestors[queue], depth), Ground.OVER_SHARE
        allowed = Ground.OVER_DESERVED if right >= Right.DESERVED else Ground.OVER_SHARE
        for name in levels:
            if (found := self._standings.get(key := (name, node_set, held, ahead))) is None:
                usage = _less(self._ledger, name, {}, ahead)
                found = self._standings[key] = self._standing(name, usage, node_set, held)
            if found > allowed or not queues.by_name[name].reclaimable:
                return None
            worst = max(worst, found)
        if right is Right.SHARE and self._has_used_more(depth, levels[0]):
            return None
        return worst

    def ground(self, victim: Holding, gone: Gone) -> Ground | None:
        """For one more victim, of a class that `ground_of_class` has admitted."""
        queues, (queue, node_set, held, ahead) = self._ledger.queues, victim
        depth = queues.common_depth(self._queue, queue)
        if (depth, node_set) in self._closed:
            return None
        levels, right = _below(queues.ancestors[queue], depth), self.right(depth, node_set)
        usages = {name: _less(self._ledger, name, gone, ahead) for name in levels}
        found = max(self._standing(name, usage, node_set, held) for name, usage in usages.items())
        if right >= Right.DESERVED:
            scatters = right is Right.DESERVED_IN_FULL and self.is_larger_than(held)
            return found if found is not Ground.WITHIN_DESERVED or scatters else None
        fair = all(self._evens_out(depth, name, each, victim) for name, each in usages.items())
        return found if found is Ground.OVER_SHARE and fair else None

    def is_larger_than(self, held: Resources) -> bool:
        """A smaller job can never do the same to this one, so the two cannot take turns."""
        size = self._ledger.nodes.dominant_share
        return size(self._requests) > size(held)

    def prepare_for(self, requests: Resources, *, always: bool = False) -> None:
        """Reclaim nothing, for now, in the node sets where one more member would be too many."""
        self._closed = set()
        for depth, node_set in self._rights if always or len(self.node_sets) > 1 else ():
            levels = _below(self._path, depth)
            usages = [_plus(claimed(self._ledger, name), node_set, requests) for name in levels]
            needed = min(self._rights[depth, node_set], Right.DESERVED)
            if self._right_with(levels, usages, node_set) < needed:
                self._closed.add((depth, node_set))

    def stands(self, victims: Iterable[Holding], *, estimated: bool) -> bool:
        """Whether both sides' tests hold for a finished plan, whose victims the ledger has gone.

        `estimated` says that the job has devices, which may come to more than it asked for.
        """
        self.prepare_for(NOTHING, always=estimated)
        queues = self._ledger.queues
        for victim in victims:
            if (queues.common_depth(self._queue, victim.queue), victim.node_set) in self._closed:
                return False
            returned = {name: -amount for name, amount in victim.amounts.items()}
            back = {(victim.queue, victim.node_set): returned}
            if not (self.is_larger_than(victim.amounts) or self.ground(victim, back)):
                return False
        return True

    def _right_with(
        self, levels: Sequence[str], usages: Sequence[ByNodeSet], node_set: NodeSet
    ) -> Right:
        """Of the levels that deserve any such room, the topmost decides."""
        queues, asked = self._ledger.queues.by_name, self._requests
        pairs = list(zip(levels, usages, strict=True))
        owed = [deserved.is_within(queues[n], each, node_set.flavor, asked) for n, each in pairs]
        if next((each for each in owed if each is not None), False):
            # Where less is there than is deserved, the shares are scaled down.
            over = self._over_share(*pairs[0], node_set, asked)
            short = any(self._is_oversubscribed(levels[0], node_set, name) for name in over)
            return Right.DESERVED if short else Right.DESERVED_IN_FULL
        beyond = (pair for pair, within in zip(pairs, owed, strict=True) if not within)
        is_over = any(self._over_share(*pair, node_set, asked) for pair in beyond)
        return Right.NONE if is_over else Right.SHARE

    def _is_oversubscribed(self, name: str, node_set: NodeSet, resource: str) -> bool:
        key = node_set, resource
        return self._shares.share(name, key) < self._shares.guaranteed(name).get(key, 0)

    def _may_be_divided(self, levels: Sequence[str], node_set: NodeSet) -> bool:
        """Whether it is a gang with other node sets to go to, of which one member could be here."""
        if len(self.node_sets) < 2 or self._member == self._requests:
            return False
        usages = [_plus(self._before[name], node_set, self._member) for name in levels]
        return bool(self._right_with(levels, usages, node_set))

    def _divided(self, name: str, node_set: NodeSet) -> ByNodeSet:
        """The usage with a gang that has here only what its rights elsewhere do not cover."""
        usage: ByNodeSet = self._before[name]
        rest = excess(self._requests, self._member)
        for each in (each for each in self.node_sets if each != node_set):
            left = excess(rest, self._lacking(name, each))
            usage, rest = _plus(usage, each, excess(rest, left)), left
        return _plus(usage, node_set, total((rest, self._member)))

    def _lacking(self, name: str, node_set: NodeSet) -> Resources:
        """Of its share there, or of what its entry for the flavor deserves."""
        shares = {
            key: round_down(
                self._shares.share(name, (node_set, key)), grain(key, n, self._member.get(key, 0))
            )
            for key, n in self._requests.items()
        }
        entry = self._ledger.queues.by_name[name].deserved_in(node_set.flavor)
        return excess(largest((shares, entry)), self._before[name].get(node_set, NOTHING))

    def _standing(
        self, name: str, usage: ByNodeSet, node_set: NodeSet, held: Collection[str]
    ) -> Ground:
        if deserved.is_within(self._ledger.queues.by_name[name], usage, node_set.flavor, held):
            return Ground.WITHIN_DESERVED
        over = self._over_share(name, usage, node_set, held)
        return Ground.OVER_SHARE if over else Ground.OVER_DESERVED

    def _over_share(
        self, name: str, usage: ByNodeSet, node_set: NodeSet, resources: Iterable[str]
    ) -> list[str]:
        there, share = usage.get(node_set, NOTHING), self._shares.share
        named = (key for key in resources if key != PODS)
        return [key for key in named if there.get(key, 0) > share(name, (node_set, key))]

    def _evens_out(self, depth: int, name: str, usage: ByNodeSet, victim: Holding) -> bool:
        """Whether the victim's queue is left less far below its share than the job's is now."""
        share, (_, node_set, held, _) = self._shares.share, victim
        for resource in self._over_share(name, usage, node_set, held):
            key = node_set, resource
            left_below = share(name, key) - usage[node_set][resource] + held[resource]
            below = (
                share(each, key) - self._before[each].get(node_set, NOTHING).get(resource, 0)
                for each in _below(self._path, depth)
            )
            if left_below > 0 and left_below >= max(below):
                return False
        return True

    def _has_used_more(self, depth: int, other: str) -> bool:
        """Or it would evict for the surplus that the other was given for having used less."""
        if not self._ledger.settings.fair_share.half_life:
            return False
        lately = self._turns.borrowed_lately
        return lately(_below(self._path, depth)[0]) > lately(other)


def _below(path: tuple[str, ...], depth: int) -> tuple[str, ...]:
    """The part of a queue's path that the other queue does not share, or else the queue itself."""
    return path[depth:] or path[-1:]


def _plus(usage: ByNodeSet, node_set: NodeSet, amounts: Resources, sign: int = 1) -> ByNodeSet:
    there = dict(usage.get(node_set, NOTHING))
    accumulate(there, amounts, sign)
    return {**usage, node_set: there}


def _less(ledger: Ledger, name: str, gone: Gone, with_held_ahead: bool) -> ByNodeSet:
    usage = (
        ledger.usage.from_future.by_node_set(name) if with_held_ahead else occupied(ledger, name)
    )
    for (queue, node_set), amounts in gone.items():
        if ledger.queues.is_within(queue, name):
            usage = _plus(usage, node_set, amounts, -1)
    return usage
