"""How the members that arrive take the room of those that were expected."""

from collections.abc import Iterable, Mapping

from berth.ledger.devices.window import FUTURE
from berth.ledger.index.gang_members import MemberState
from berth.ledger.transaction import Transaction
from berth.model.holds import Hold, PipelineCause
from berth.model.pods import ExpectedMember
from berth.model.resources import PODS, accumulate, excess, fits, total
from berth.model.tasks import Task
from berth.placement import eligibility
from berth.placement.devices import held as held_devices
from berth.scheduler.planning.job import Job
from berth.scheduler.state.expectation import Expectation
from berth.scheduler.state.gang_info import GangInfo


class Substitution:
    """The expected members' room, released for an attempt at the real ones."""

    def __init__(self, transaction: Transaction, job: Job, promises: Mapping[str, Hold]) -> None:
        assert job.gang_info is not None
        self._transaction, self._ledger, self._gang_info = (
            transaction,
            transaction.ledger,
            job.gang_info,
        )
        holds = self._ledger.holds
        held = [each for each in job.gang_info.expected if each.uid in holds]
        asking = [
            t
            for t in job.needed()
            if t.uid not in promises or promises[t.uid].cause is PipelineCause.AHEAD
        ]
        self._matches = _matches(held, asking)
        self.promises = {uid: holds[each.uid] for uid, each in self._matches.items()}
        """The node of the expected member that each real one stands for."""
        if len(asking) == 1:
            held = self._for_one(asking[0], held)
        self._released = {each.uid: holds[each.uid] for each in held} if asking else {}
        for uid in self._released:
            transaction.hold(uid, None)

    def settle(self, expectation: Expectation, placed: list[Task]) -> list[str]:
        """Drop the expected members that these stand for. Returns those that lost their room."""
        ledger, transaction = self._ledger, self._transaction
        nodes = {ledger.holds[task.uid].node for task in placed}
        matched = {self._matches[task.uid].uid for task in placed if task.uid in self._matches}
        order = {
            uid: (uid not in matched, hold.node not in nodes)
            for uid, hold in self._released.items()
        }
        released = sorted(order, key=order.__getitem__)
        for uid in surplus(self._gang_info, expectation, released):
            transaction.expect(uid, None)
        homeless = []
        for uid in (each for each in self._released if each in ledger.expected):
            node_info = ledger.nodes.live((hold := self._released[uid]).node)
            task = ledger.expected[uid]
            has_room = node_info and fits(task.requests, node_info.future())
            if has_room and not held_devices.problem(ledger, task, hold.allocation, FUTURE):
                transaction.hold(uid, hold)
            else:
                homeless.append(uid)
        return homeless

    def _for_one(self, task: Task, held: list[Task]) -> list[Task]:
        """One member needs one node's room, and enough more to keep to its queue's limit."""
        ledger, by_node = self._ledger, dict[str, list[Task]]()
        for each in held:
            by_node.setdefault(ledger.holds[each.uid].node, []).append(each)
        usable = eligibility.eligible(ledger, ledger.node_rules(task))
        for name, there in () if self.promises else by_node.items():
            node_info = ledger.nodes.live(name)
            if node_info and usable[node_info.row]:
                room = total((node_info.future(), *(each.requests for each in there)))
                if fits(task.requests, room):
                    self.promises[task.uid] = ledger.holds[there[0].uid]
                    break
        chosen = by_node.pop(self.promises[task.uid].node) if self.promises else []
        short = excess(task.requests, total(each.requests for each in chosen))
        for each in (each for there in by_node.values() for each in there):
            if not short.keys().isdisjoint(each.requests):
                chosen.append(each)
                short = excess(short, each.requests)
        return chosen


def _matches(held: list[Task], asking: list[Task]) -> dict[str, Task]:
    """For each real member, an expected one of its rank and sub-groups, or else of its size."""

    def place(task: Task) -> object:
        gang = task.gang
        return gang and (gang.rank, tuple(each.path for each in gang.subgroups), size(task))

    def size(task: Task) -> object:
        return frozenset(task.requests.items())

    found: dict[str, Task] = {}
    left = [each for each in held if not (isinstance(each, ExpectedMember) and each.is_share)]
    asking = sorted(asking, key=lambda task: (task.gang.rank or 0) if task.gang else 0)
    for key in (place, size):
        alike: dict[object, list[Task]] = {}
        for each in reversed(left):
            alike.setdefault(key(each), []).append(each)
        for task in asking:
            if task.uid not in found and (same := alike.get(key(task))):
                found[task.uid] = same.pop()
        left = [each for same in alike.values() for each in reversed(same)]
    return found


def surplus(gang_info: GangInfo, expectation: Expectation, first: Iterable[str]) -> list[str]:
    """The expected members that real ones have made needless, beginning with these."""
    ledger, expected = gang_info.ledger, gang_info.expected
    promised = (
        t
        for t in gang_info.waiting
        if (h := ledger.holds.get(t.uid)) and h.cause is not PipelineCause.AHEAD
    )
    states = MemberState.RUNNING, MemberState.ASSUMED, MemberState.SUCCEEDED
    placed = [*promised, *(task for state in states for task in gang_info.members(state))]
    homeless = (each.uid for each in expected if each.uid not in ledger.holds)
    order = list(dict.fromkeys((*first, *homeless, *(each.uid for each in reversed(expected)))))
    if PODS in expectation.total:
        return order[: max(len(placed) + len(expected) - expectation.total[PODS], 0)]
    rest, held = (
        excess(expectation.total, total(t.requests for t in placed)),
        total(t.requests for t in expected),
    )
    for count, uid in enumerate(order):
        if fits(held, rest):
            return order[:count]
        accumulate(held, ledger.expected[uid].requests, -1)
    return order
