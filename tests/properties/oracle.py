"""The invariants, checked by arithmetic that shares nothing with the ledger's."""

from collections import Counter

from berth.ledger.holds import Cause
from berth.model.objects import Node
from berth.model.pods import Pod
from berth.model.reservations import Reservation

LIMITED_QUEUE = "b"
"""At its limit, a higher priority takes over a promise of this queue on whichever node."""


def summed(amounts):
    return sum(map(Counter, amounts), Counter())


def assert_kubelet_accepts(world, pod):
    """Invariant 1, against the cluster as it really is, however far behind Berth's view may be."""
    node = world.find(pod.node, Node)
    others = [p for p in world.all() if p.node == pod.node and not p.finished and p.uid != pod.uid]
    if node:
        used = summed(each.requests for each in (pod, *others))
        assert all(used[name] <= node.allocatable.get(name, 0) for name in pod.requests), used
        for term in pod.constraints.nodes.affinity or ():
            assert all(node.labels.get(key) in values for key, _, values in term)
    for other in others:
        assert not set(pod.constraints.ports) & set(other.constraints.ports)
        for one, another in ((pod, other), (other, pod)):
            assert not (one.constraints.anti_affinity and "loner" in another.labels)


def assert_nothing_is_promised_twice(world):
    """Invariant 3, at rest: what stays, what is promised and what is reserved all fit together."""
    holds = world.ledger.holds
    for node in world.all(Node):
        staying = [
            pod
            for pod in world.all()
            if pod.node == node.name
            and not pod.finished
            and (pod.deleted is None or world.now >= pod.deleted + 60)
        ]
        sources = {pod.uid: pod.consumes or pod.backs for pod in staying}
        for uid, hold in holds.items():
            if hold.node == node.name and hold.cause is not Cause.AHEAD:
                staying.append(world.ledger.task(uid))
                sources[uid] = hold.source and hold.source.uid
        used = summed(pod.requests for pod in staying)
        for each in world.all(Reservation):
            displaced = each.status.condition("Displaced")
            held = each.status.phase == "Available" and not (displaced and displaced.holds)
            if held and each.status.node == node.name:
                inside = summed(pod.requests for pod in staying if sources[pod.uid] == each.uid)
                used += Counter(each.status.allocatable) - inside
        assert all(used[name] <= node.allocatable.get(name, 0) for name in used), (node.name, used)


def assert_everybody_says_why(world):
    """Invariant 7, at rest, and that a nomination shows just where there is a promise."""
    for pod in world.all():
        if pod.pending:
            hold = world.ledger.holds.get(pod.uid)
            assert pod.report, pod.name
            assert pod.report.message, pod.name
            assert pod.report.node == (hold.node if hold and hold.pipelined else ""), pod.name


def members(ledger, pod):
    return [each for each in ledger.pods if pod.gang and each.gang_key == pod.gang_key]


def counts_towards_minimum(ledger, pod):
    started = pod.running and pod.uid not in ledger.evictions
    return started or (pod.phase == "Succeeded" and pod.deleted is None)


def assert_minimum_has_room(ledger, pod):
    """Invariants 4 and 5: nothing is bound or evicted for a part of a gang."""
    if pod.gang and not pod.template:
        placed = [
            each
            for each in members(ledger, pod)
            if counts_towards_minimum(ledger, each) or each.uid in ledger.holds
        ]
        assert len(placed) >= pod.gang.minimum


def assert_no_gang_is_maimed(ledger, victims: list[Pod]):
    for pod in victims:
        left = [each for each in members(ledger, pod) if counts_towards_minimum(ledger, each)]
        assert not any(each.running for each in left) or len(left) >= pod.gang.minimum


def may_lose_promise(ledger, pod, hold, stronger):
    """Whether a rule of the manual lets this promise be revoked. `stronger` took room since."""
    room = ledger.nodes.live(hold.node)
    if room is None or room.node.cordoned or hold.cause is Cause.AHEAD:
        return True
    there = [each for each in ledger.pods if each.node == hold.node and not each.finished]
    if any(each.deleted is not None and ledger.now >= each.deleted + 60 for each in there):
        return True
    if hold.source and not hold.source.namespace and hold.source.uid not in ledger.reserved.offers:
        return True

    def repairs(other):
        equal = other.priority == pod.priority and hold.cause is Cause.RELEASE
        return equal and any(each.running for each in members(ledger, other))

    return any(
        (node == hold.node or other.queue == pod.queue == LIMITED_QUEUE)
        and (other.priority > pod.priority or repairs(other))
        and hold.cause is not Cause.HAND_OVER
        and (hold.cause is not Cause.RECLAIM or ledger.queue_of(other) == ledger.queue_of(pod))
        for other, node in stronger
    )
