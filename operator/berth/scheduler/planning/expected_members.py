"""The members of a gang that do not exist yet: what they are, and how real ones take their room."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice

from berth.ledger.index.gang_members import MemberState
from berth.ledger.ledger import Ledger
from berth.ledger.transaction import Transaction
from berth.model import membership
from berth.model.constraints import Constraints, NodeRules, Toleration
from berth.model.gangs import Membership
from berth.model.holds import Hold, PipelineCause, TaskStatus
from berth.model.pods import ExpectedMember, Pod
from berth.model.resources import CPU, PODS, Resources, accumulate, excess, fits, is_extended, total
from berth.model.tasks import Task
from berth.model.times import NEVER
from berth.placement import eligibility
from berth.scheduler.planning import reservation_match
from berth.scheduler.planning.job import Job
from berth.scheduler.state.expectation import Expectation
from berth.scheduler.state.gang_info import GangInfo

_MOST_EXPECTED = 1024
"""One pod can ask for them all, so this bounds what it costs."""
_FEW_SHARES = 32
_LEAST_SHARE, _CORE = 250, 1000


def followers(ledger: Ledger, job: Job) -> list[ExpectedMember]:
    """Those that the job's members will bring once they run, by its workload or `minResources`."""
    needed = [task for task in job.needed() if isinstance(task, Pod)]
    if not (needed and job.gang_info and job.gang):
        return []
    leader = min(needed, key=lambda pod: pod.name)
    rest = excess(job.gang.min_resources, total(pod.requests for pod in needed))
    if not (job.gang_info.workload or rest.keys() - {PODS}):
        return []
    present = {
        (e.position.role, e.position.unit, e.position.ordinal)
        for e in job.members
        if isinstance(e, Pod)
    }
    late = membership.late_members(leader, ledger.owner_of(leader), ledger.settings)
    coming = (
        (pod, gang)
        for pod, gang in late
        if (pod.position.role, pod.position.unit, pod.position.ordinal) not in present
    )
    members = [
        like(leader, number, replace(pod, constraints=_as_admitted(ledger, leader, pod)), gang)
        for number, (pod, gang) in enumerate(islice(coming, _MOST_EXPECTED))
    ]
    return members or list(_shares(ledger, leader, needed, rest))


def _as_admitted(ledger: Ledger, leader: Pod, template: Pod) -> Constraints:
    """A template lacks the tolerations that admission adds, and its controller's labels."""
    rules, selects = template.constraints, ledger.pod_counts.selects
    devices = (Toleration(name, "Exists") for name in template.requests if is_extended(name))
    tolerations = (*rules.nodes.tolerations, *leader.constraints.nodes.tolerations, *devices)
    known = (
        term
        for term in rules.affinity
        if selects(term.pods, template) or selects(term.pods, leader)
    )
    return replace(
        rules, nodes=rules.nodes._replace(tolerations=tolerations), affinity=tuple(known)
    )


def like(leader: Pod, number: int, model: Pod, gang: Membership | None) -> ExpectedMember:
    """A member with the model's size, rules and place, and the leader's queue and priority."""
    assert gang is not None
    # Only the members that exist say what a sub-group's minimum is.
    subgroups = (each._replace(minimum=0, optional=False) for each in gang.subgroups)
    lasting = tuple(each for each in model.constraints.claims if not each.ephemeral)
    return ExpectedMember(
        uid=f"{leader.uid}-{number}",
        name=model.name if model.uid else f"{model.name}-{model.position.ordinal or 0}",
        namespace=model.namespace,
        requests=model.requests,
        labels=model.labels,
        controllers=model.controllers,
        reservation_affinity=model.reservation_affinity,
        constraints=replace(model.constraints, claims=lasting),
        gang=gang._replace(role="", subgroups=tuple(subgroups)),
        created=leader.created,
        scheduler=leader.scheduler,
        priority=leader.priority,
        can_preempt=leader.can_preempt,
        queue=leader.queue,
    )


def sized(
    leader: Pod, number: int, requests: Resources, rules: NodeRules, *, is_share: bool
) -> ExpectedMember:
    """A member of which only the size and the nodes are known."""
    assert leader.gang is not None
    model = Pod(
        uid="-",
        name=leader.gang.name,
        namespace=leader.namespace,
        requests=requests,
        constraints=Constraints(rules),
    )
    member = like(leader, number, model, leader.gang._replace(subgroups=(), rank=None))
    return replace(member, is_share=is_share)


def _shares(
    ledger: Ledger, leader: Pod, needed: list[Pod], rest: Resources
) -> Iterator[ExpectedMember]:
    """Cut what `minResources` has beyond the members that exist into parts that fit on nodes."""
    sources = reservation_match.matching_reservations(ledger, leader)
    reserved = total(
        ledger.charges[each.ref.uid].from_future for each in sources if not each.terms.once
    )
    pods, rest = (
        rest.get(PODS, 0),
        excess(rest, excess(reserved, total(e.requests for e in needed))),
    )
    rest.pop(PODS, None)
    workload = ledger.owner_of(leader).workload
    role = next((each for each in workload.roles if each.late), None) if workload else None
    rules = (
        role.template.constraints.nodes if role and role.template else _rules(ledger, leader, rest)
    )
    devices = min((amount for name, amount in rest.items() if is_extended(name)), default=0)
    if count := min((role.late if role else pods) or devices, _MOST_EXPECTED):
        size: Resources = {name: amount // count for name, amount in rest.items()}
    else:
        count, size = _in_small_parts(rest)
    left = excess(rest, {name: amount * count for name, amount in size.items()})
    # The devices that do not divide go one to a part. Other remainders are too small to matter.
    for number in range(count):
        extra = {name: 1 for name, amount in left.items() if is_extended(name) and number < amount}
        if requests := total((size, extra)):
            yield sized(leader, number, requests, rules, is_share=True)


def _in_small_parts(rest: Resources) -> tuple[int, Resources]:
    """Parts of a quarter core, doubled while they are many, divide the usual nodes exactly."""
    cpu, part = rest.get(CPU, 0), _LEAST_SHARE
    while cpu > part * (_FEW_SHARES if part < _CORE else _MOST_EXPECTED):
        part *= 2
    if cpu < part:
        count = 1 if cpu else _FEW_SHARES
        return count, {name: amount // count for name, amount in rest.items()}
    return cpu // part, {name: math.floor(amount * part / cpu) for name, amount in rest.items()}


def _rules(ledger: Ledger, leader: Pod, rest: Resources) -> NodeRules:
    """The leader's own, unless none of its nodes has a device that the others need."""
    rules, nodes = leader.constraints.nodes, ledger.nodes
    usable = eligibility.eligible(ledger, rules)
    for name in filter(is_extended, rest.keys() - leader.requests.keys()):
        if not nodes.column(name).allocatable[usable].any():
            having = (each.node for each in nodes if each.node and name in each.allocatable)
            keys = {taint.key for node in having for taint in node.taints} | {name}
            lasting = sorted(key for key in keys if not key.startswith("node.kubernetes.io/"))
            return NodeRules(tolerations=tuple(Toleration(key, "Exists") for key in lasting))
    return rules


def as_promise(ledger: Ledger, hold: Hold, old: Hold | None) -> Hold:
    """An expected member is never bound, so its hold is a promise even on idle room."""
    since = old.since if old and old.node == hold.node else ledger.now
    return Hold(
        hold.allocation._replace(borrowed_until=NEVER), TaskStatus.PIPELINED, since, hold.cause
    )


class Loan:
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
            if node_info and fits(ledger.expected[uid].requests, node_info.future()):
                transaction.hold(uid, hold)
            else:
                homeless.append(uid)
        return homeless

    def _for_one(self, task: Task, held: list[Task]) -> list[Task]:
        """One member needs one node's room, and enough more to keep to its queue's limit."""
        ledger, by_node = self._ledger, dict[str, list[Task]]()
        for each in held:
            by_node.setdefault(ledger.holds[each.uid].node, []).append(each)
        usable = eligibility.eligible(ledger, task.constraints.nodes)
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
