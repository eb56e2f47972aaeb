"""Choosing victims: the least harm that lets a task fit, on the best of the likely nodes."""

from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from berth.ledger.index.node_info import Room
from berth.ledger.index.node_table import Mask
from berth.ledger.index.preemptible import Rank
from berth.ledger.transaction import Transaction
from berth.model.pods import GangKey, Pod
from berth.model.resources import Resources, excess, fits
from berth.placement import scoring
from berth.placement.base import When
from berth.placement.filter import Fit
from berth.scheduler.preemption.policy import Prey, candidates
from berth.scheduler.preemption.selection import Arithmetic, Choice, Chooser, Rehearsal, evict
from berth.scheduler.preemption.victims import KIND_OF_HARM, Harm, Unit, Units, harm_of
from berth.scheduler.state.context import Context

_NODES_COMPARED = 16
_MOST_TRIALS = 256
_FIRST_LOOK = 256
_LEADS_TRIED = 32

FitsOn = Callable[[Room], bool]


class _Option(NamedTuple):
    harm: Harm
    room: Room
    units: list[Unit]


@dataclass(slots=True)
class _Trail:
    """Where the search for one member left off, so that the next of its shape goes on from it."""

    rooms: Iterator[Room]
    passed: deque[Room] = field(default_factory=deque)
    last: _Option | None = None
    accepted: Harm = ()
    """The kind of harm that the last fresh search could not avoid."""

    def __iter__(self) -> Iterator[Room]:
        while self.passed:
            yield self.passed.popleft()
        while room := next(self.rooms, None):
            yield room


class Hunt:
    """The evictions for one job. They last only if the transaction is committed."""

    def __init__(
        self,
        context: Context,
        transaction: Transaction,
        prey: Prey,
        claimant: Pod,
        lent: Collection[str],
        members: int = 1,
    ) -> None:
        """`lent` names the nodes whose room is the claimant's, which borrowers must give back."""
        self._context, self._ledger, self._transaction = context, context.ledger, transaction
        self._prey = prey
        self._queue = context.queue(claimant)
        self._units = Units(context, prey, claimant, lent)
        self._chooser = Chooser(context, self._queue)
        self._sample = max(1, _NODES_COMPARED // members)
        self._trails: dict[Hashable, _Trail] = {}
        self._leads: deque[str] = deque()
        self.taken: list[tuple[Unit, Pod]] = []

    def make_room(self, fit: Fit, fits_on: FitsOn, first: Iterable[Room]) -> Room | None:
        """Make room under the queue's limits, and then on a node: one of `first`, if it will do."""
        savepoint, before = self._transaction.savepoint(), len(self.taken)
        preferred, room = [each for each in first if fit.eligible[each.row]], None
        if self._make_quota(fit.pod):
            if len(self.taken) > before and (free := fit.nodes(When.LATER)).any():
                return scoring.best(self._ledger, fit.pod, free, self._context.mix)
            room = self._on_node(fit, fits_on, preferred)
        if room is None:
            self._transaction.roll_back(savepoint)
            while len(self.taken) > before:
                self._note(self.taken.pop()[0], taken=False)
        return room

    def clear(self, room: Room, pod: Pod, fits: Callable[[], bool]) -> bool:
        choice = self._rehearse(self._units.among(room.charges.values()), pod, fits)
        self._take(choice.units if choice else [], pod)
        return choice is not None

    def reprieve(
        self, members: list[Pod], still_fit: Callable[[list[Pod], set[str]], bool]
    ) -> None:
        """Spare those whose room turned out not to be needed, given the later evictions."""
        ledger, seated = self._ledger, dict[str, list[Pod]]()
        for pod in members:
            seated.setdefault(ledger.holds[pod.uid].node, []).append(pod)
        far = [pod for pod in members if _reaches_far(pod)]
        free = {name: ledger.nodes.rooms[name].future() for name in seated}
        # Only where there is room to spare can a victim be put back.
        doubtful = [
            (unit, pod)
            for unit, pod in self.taken
            if unit.whole or fits(unit.held, free.get(_node(unit), unit.held))
        ]
        spared: set[Unit] = set()
        broken: set[GangKey | None] = {unit.gang for unit, _ in self.taken if unit.whole}
        for unit, beneficiary in sorted(doubtful, key=lambda e: (e[0].whole, e[0].harm))[::-1]:
            if unit.gang in broken and not unit.whole:
                continue
            nodes = {_node(unit)} if unit.promise else {pod.node for pod in unit.pods}
            if any(pod.constraints.anti_affinity for pod in unit.pods):
                nodes = set(seated)
            near = [pod for node in nodes for pod in seated.get(node, ())]
            savepoint = self._transaction.savepoint()
            evict(self._transaction, unit, None)
            if still_fit([beneficiary, *near, *far], nodes):
                spared.add(unit)
                broken.discard(unit.gang)
            else:
                self._transaction.roll_back(savepoint)
        self.taken = [entry for entry in self.taken if entry[0] not in spared]

    def _make_quota(self, pod: Pod) -> bool:
        """A limit is relieved by a victim on any node, if it is charged under that limit."""
        ledger = self._ledger
        for name in reversed(ledger.accounts.paths[self._queue]):
            if not (limit := ledger.accounts.queues[name].limit):
                continue
            usage = self._context.shares.usage(name)
            wanted = {key: usage.get(key, 0) + n for key, n in pod.requests.items() if key in limit}
            if not (short := excess(wanted, limit)):
                continue
            ranks = [rank for rank in self._prey if rank.queue in ledger.accounts.families[name]]
            most = {key: sum(ledger.ranks.sums(r, key).sum() for r in ranks) for key in short}
            if not fits(short, most) or not self._relieve(pod, short, ranks):
                return False
        return True

    def _relieve(self, pod: Pod, short: Resources, ranks: list[Rank]) -> bool:
        """Try those that the last member left over, then the newest, and only then all."""
        ledger, trial = self._ledger, Arithmetic(short)
        holders = [ledger.ranks.holders.members.get(rank, {}) for rank in ranks]
        while self._leads and not any(self._leads[0] in each for each in holders):
            self._leads.popleft()
        left = (ledger.charges.get(uid) for uid in islice(self._leads, _LEADS_TRIED))
        choice = self._chooser.choose(self._units.among(filter(None, left)), trial)
        for count in (_FIRST_LOOK, None):
            if choice is None:
                uids = islice(chain.from_iterable(map(reversed, holders)), count)
                units = self._units.among(ledger.charges[uid] for uid in uids)
                self._leads = deque(unit.pods[0].uid for unit in units if trial.helps(unit))
                choice = self._chooser.choose(units, trial)
        self._take(choice.units if choice else [], pod)
        return choice is not None

    def _on_node(self, fit: Fit, fits_on: FitsOn, preferred: list[Room]) -> Room | None:
        pod, transaction = fit.pod, self._transaction
        unopposed = fit.allowed(When.LATER, fit.eligible)
        # Arithmetic does not see that a victim may be the company that the pod's rules ask for.
        for simple in (unopposed, None):
            option_on = partial(self._option, fit, fits_on, simple)
            best = next(filter(None, map(option_on, preferred)), None)
            if (best := best or self._search(fit, option_on)) is None:
                return None
            savepoint = transaction.savepoint()
            for unit in best.units:
                evict(transaction, unit, pod)
            if fits_on(best.room):
                self._record(best.units, pod)
                return best.room
            transaction.roll_back(savepoint)
            self._trails.clear()
        return None

    def _search(self, fit: Fit, option_on: Callable[[Room], _Option | None]) -> _Option | None:
        """Go on where the last member stopped, and start afresh if that would do worse harm."""
        shape = tuple(fit.pod.requests.items()), fit.pod.constraints.nodes
        if (trail := self._trails.get(shape)) and trail.last:
            best = self._compare(trail, option_on)
            if best and best.harm[:KIND_OF_HARM] <= trail.accepted:
                return best
        trail = self._trails[shape] = _Trail(candidates(self._context, fit, self._prey))
        if best := self._compare(trail, option_on):
            trail.accepted = best.harm[:KIND_OF_HARM]
        return best

    def _compare(
        self, trail: _Trail, option_on: Callable[[Room], _Option | None]
    ) -> _Option | None:
        """The best of a few nodes, or at first of more while those break a budget or a gang."""
        best = option_on(trail.last.room) if trail.last else None
        compared: list[Room] = []
        for room in islice(trail, _MOST_TRIALS):
            if option := option_on(room):
                compared.append(room)
                best = option if best is None or option.harm < best.harm else best
                harsh = not trail.last and (best.harm[0] or any(u.whole for u in best.units))
                if len(compared) >= (4 * _NODES_COMPARED if harsh else self._sample):
                    break
        trail.passed.extendleft(room for room in compared[::-1] if best and room is not best.room)
        trail.last = best
        return best

    def _option(self, fit: Fit, fits_on: FitsOn, simple: Mask | None, room: Room) -> _Option | None:
        pod = fit.pod
        if not (units := self._units.among(room.charges.values())):
            return None
        reserved = self._ledger.reserved.on_node.members.get(room.name)
        free = room.future()
        short = {key: lack for key, n in pod.requests.items() if (lack := n - free.get(key, 0)) > 0}
        if short and simple is not None and simple[room.row] and not (room.ahead or reserved):
            choice = self._chooser.choose(units, Arithmetic(short))
        else:
            choice = self._rehearse(units, pod, partial(fits_on, room))
        return _Option(harm_of(*choice), room, choice.units) if choice else None

    def _rehearse(self, units: list[Unit], pod: Pod, fits: Callable[[], bool]) -> Choice | None:
        if terms := pod.constraints.affinity:
            selects = self._ledger.tallies.selects
            # The company that it asks for goes last, if at all.
            units.sort(key=lambda unit: any(selects(each.pods, unit.pods[0]) for each in terms))
        return self._chooser.choose(units, Rehearsal(self._transaction, pod, fits))

    def _take(self, units: list[Unit], beneficiary: Pod) -> None:
        for unit in units:
            evict(self._transaction, unit, beneficiary)
        self._record(units, beneficiary)

    def _record(self, units: list[Unit], beneficiary: Pod) -> None:
        for unit in units:
            self.taken.append((unit, beneficiary))
            if unit.gang or unit.disrupts:
                self._note(unit, taken=True)

    def _note(self, unit: Unit, *, taken: bool) -> None:
        self._units.note(unit, taken=taken)
        self._chooser.allowance.spend(unit.disrupts, 1 if taken else -1)


def _node(unit: Unit) -> str:
    return unit.promise.node if unit.promise else unit.pods[0].node


def _reaches_far(pod: Pod) -> bool:
    rules = pod.constraints
    return bool(rules.anti_affinity or rules.spread or rules.claims)
