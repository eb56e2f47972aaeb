"""The invariants, checked by arithmetic that shares nothing with the ledger's."""

from collections import Counter

from berth.kube import kinds
from berth.model.devices import DeviceClass
from berth.model.holds import PipelineCause, TaskStatus
from berth.model.maintenance import MaintenanceWindow
from berth.model.objects import Node
from berth.model.pods import Pod
from berth.model.reservations import Reservation
from berth.model.storage import PVC, CSINode, VolumeAttachment
from berth.model.times import NEVER
from berth.placement.devices import held
from berth.scheduler.decisions import Evict
from tests.properties.workloads import LIMITED_QUEUE, RACK
from tests.world import stored

CSI_NODES, BUDGETS = "csinodes.storage.k8s.io", "poddisruptionbudgets.policy"


def cannot_read(ledger, resource):
    return any(each.name == resource for each in ledger.unavailable.values())


def assert_nothing_rests_on_an_unavailable_kind(ledger, holds_before, decided):
    if cannot_read(ledger, CSI_NODES):
        for uid in ledger.holds.keys() - holds_before.keys():
            assert not ledger.task(uid).constraints.claims, "it is placed with unknown limits"
    if cannot_read(ledger, BUDGETS):
        victims = (v for each in decided if isinstance(each, Evict) for v in each.victims)
        assert all(v.reason not in ("Preempted", "Moved") or time_was_up(v) for v in victims)


def time_was_up(victim):
    return any(each in victim.message for each in ("borrowed", "maxRuntime", "booked over"))


def parsed(manifest):
    return kinds.parse(stored(manifest))


def selects(window, node):
    return all(node.labels.get(key) in values for key, _, values in window.selector)


def windows_on(world, name):
    """Those of a node that have not ended."""
    node, windows = world.find(name, Node), world.all(MaintenanceWindow)
    return [each for each in windows if node and each.ends > world.now and selects(each, node)]


def summed(amounts):
    return sum(map(Counter, amounts), Counter())


def _has_enough(world, node, used):
    """What DRA devices serve is judged device by device, elsewhere."""
    classes = world.all(DeviceClass)
    served = {name for each in classes for name in (each.resource, each.extended_resource)}
    counted = used.keys() - (served - node.allocatable.keys())
    return all(used[name] <= node.allocatable.get(name, 0) for name in counted)


def assert_kubelet_accepts(world, pod):
    """Invariant 1, against the cluster as it really is, however far behind Berth's view may be."""
    node = world.find(pod.node, Node)
    others = [p for p in world.all() if p.node == pod.node and not p.finished and p.uid != pod.uid]
    if node:
        used = summed(each.requests for each in (pod, *others))
        assert _has_enough(world, node, {name: used[name] for name in pod.requests}), used
        for term in pod.constraints.nodes.affinity or ():
            assert all(node.labels.get(key) in values for key, _, values in term)
    for other in others:
        assert not set(pod.constraints.ports) & set(other.constraints.ports)
        for one, another in ((pod, other), (other, pod)):
            assert not (one.constraints.anti_affinity and "loner" in another.labels)
    if pod.constraints.claims and (limits := world.find(pod.node, CSINode)):
        assert all(world.get(name, PVC).bound for name in claims_of([pod]))
        assert len(claims_of([pod, *others])) <= min(limits.counts.values())
    mates = [each for each in world.ledger.pods if rack_mates(each) == rack_mates(pod)]
    if node and rack_mates(pod):
        running = (each for each in mates if each.running)
        staying = (each for each in running if each.uid not in world.ledger.preemptor_of)
        nodes = filter(None, (world.find(each.node, Node) for each in staying))
        assert {each.labels[RACK] for each in nodes} <= {node.labels[RACK]}


def rack_mates(pod):
    """Equal for the pods that must share a rack, and None for one that may go anywhere."""
    options, gang = pod.options, pod.position.owner or pod.gang_key
    if options.topology.required or pod.position.exclusive:
        return gang, ""
    if options.segments:
        return gang, options.rank // 2
    return (gang, options.subgroup) if options.subgroup else None


def claims_of(pods):
    return {use.name for pod in pods for use in pod.constraints.claims}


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
        sources = {pod.uid: pod.reservation_uid or pod.placeholder_for for pod in staying}
        for uid, hold in holds.items():
            if hold.node == node.name and hold.cause is not PipelineCause.AHEAD:
                staying.append(world.ledger.task(uid))
                sources[uid] = hold.source and hold.source.uid
        used = summed(pod.requests for pod in staying)
        for each in world.all(Reservation):
            displaced = each.status.condition("Displaced")
            held = each.status.phase == "Available" and not (displaced and displaced.status)
            if held and each.status.node == node.name:
                inside = summed(pod.requests for pod in staying if sources[pod.uid] == each.uid)
                used += Counter(each.status.allocatable) - inside
        assert _has_enough(world, node, used), (node.name, used)


def assert_every_hold_will_end(world):
    """Invariant 2, at rest, when no write is in flight: each hold has a deadline."""
    ledger, queue = world.ledger, world.scheduler.context.queue
    for uid, hold in ledger.holds.items():
        pod = ledger.task(uid)
        if uid in ledger.expected and not pod.gang:
            moves = world.scheduler.context.moves.open.values()
            assert any(each.stand_in == uid and world.now < each.until for each in moves)
            continue
        if uid in ledger.expected:
            led = any(each.uid in ledger.holds for each in members(ledger, pod))
            until = world.scheduler._expected.deadlines.times.get(pod.gang_key, NEVER)
            assert led or world.now < until <= world.now + 61, "room is held for nobody"
            continue
        assert hold.status is not TaskStatus.BINDING, (
            f"{pod.name} is binding, with no write in flight"
        )
        assert not pod.problem, f"{pod.name} is invalid, and has a hold"
        job = [each for each in members(ledger, pod) or [pod] if each.uid in ledger.holds]
        job += [
            each
            for each in ledger.expected.values()
            if each.gang_key == pod.gang_key and each.uid in ledger.holds
        ]
        timed = any(
            world.now < queue.unschedulable[each.uid].wait.until < NEVER
            for each in job
            if each.uid in ledger.pods.by_uid or each is pod
        )
        # A terminating pod goes, or counts as stuck a minute after its grace period.
        awaits = any(
            each.deleted is not None and world.now < each.deleted + 60 for each in world.all()
        )
        # So does the wait for a pool to be published again.
        awaits |= any(held.unpublished(ledger, ledger.holds[e.uid].allocation.devices) for e in job)
        awaits |= any(ledger.storage.is_detaching(ledger.holds[each.uid].node) for each in job)
        assert timed or (hold.pipelined and awaits), f"the hold of {pod.name} has no deadline"


def assert_nobody_waits_who_fits(world):
    """At rest. It judges only where arithmetic can: away from holds, Reservations and limits."""
    ledger, spoken_for = world.ledger, {hold.node for hold in world.ledger.holds.values()}
    spoken_for |= {each.status.node for each in world.all(Reservation) if each.status.placed}
    spoken_for |= {each.name for each in world.all(Node) if windows_on(world, each.name)}
    nodes = [each for each in world.all(Node) if not (each.cordoned or each.name in spoken_for)]
    for pod in ledger.pods:
        if not pod.pending or pod.problem or pod.placeholder_for or pod.queue == LIMITED_QUEUE:
            continue
        if pod.constraints.claims and cannot_read(ledger, CSI_NODES):
            continue
        job = members(ledger, pod) or [pod]
        if any(each.devices for each in job):
            continue
        if any(each.node or each.uid in ledger.holds or backs_off(world, each) for each in job):
            continue
        if pod.gang and (pod.gang.api_group or pod.gang.workload):  # It needs more than its size.
            continue
        size = pod.gang.minimum if pod.gang else 1
        if len(job) < size or len({(each.problem, *each.labels) for each in job}) > 1:
            continue
        places = Counter()
        for node in nodes:
            required = any(map(rack_mates, job))  # One rack for all is enough for any layout.
            places[node.labels[RACK] if required else ""] += _places(world, pod, node, size)
        assert max(places.values(), default=0) < size, f"{pod.name} fits: {pod.condition}"


def backs_off(world, pod):
    info = world.scheduler.context.queue.infos.get(pod.uid)
    return bool(info and info.backoff and info.backoff.retry_at > world.now)


def fits_on(world, pod, node):
    return _places(world, pod, node, 1) > 0


def _places(world, pod, node, most):
    """How many pods like this one the node could take now."""
    there = [each for each in world.all() if each.node == node.name and not each.finished]
    if any(node.labels.get(key) not in values for [(key, _, values)] in _node_terms(pod)):
        return 0
    if names := claims_of([pod]):
        claims = [world.get(name, PVC) for name in names]
        if any(each.selected_node and not each.bound for each in claims):
            return 0
        if any(claims_of([world.ledger.task(uid)]) & names for uid in world.ledger.holds):
            return 0
        attached = {
            each.volume[3:] for each in world.all(VolumeAttachment) if each.node == node.name
        }
        limit = min(world.get(node.name, CSINode).counts.values())
        if len(claims_of(there) | attached) + len(names) > limit:
            return 0
        most = most if "ReadWriteMany" in claims[0].access_modes else 1
    for count in range(most):
        used = summed(each.requests for each in (pod, *there))
        if any(used[name] > node.allocatable.get(name, 0) for name in pod.requests) or any(
            _clash(pod, other) or _clash(other, pod) for other in there
        ):
            return count
        there.append(pod)
    return most


def _node_terms(pod):
    return pod.constraints.nodes.affinity or ()


def _clash(one, other):
    shuns = one.constraints.anti_affinity and "loner" in other.labels
    return shuns or set(one.constraints.ports) & set(other.constraints.ports)


def assert_no_false_mark_stays(world):
    for pod in world.all():
        assert not (pod.running and pod.disruption_target), f"{pod.name} runs on, marked a victim"


def assert_everybody_says_why(world):
    """Invariant 7, at rest, and that a nomination shows just where there is a promise."""
    for pod in world.all():
        if pod.pending:
            hold = world.ledger.holds.get(pod.uid)
            assert pod.condition, pod.name
            assert pod.condition.message, pod.name
            assert pod.condition.node == (hold.node if hold and hold.pipelined else ""), pod.name


def members(ledger, pod):
    return [each for each in ledger.pods if pod.gang and each.gang_key == pod.gang_key]


def counts_towards_minimum(ledger, pod):
    started = pod.running and pod.uid not in ledger.preemptor_of
    return started or (pod.phase == "Succeeded" and pod.deleted is None)


def minimum(ledger, pod):
    """A leader counts alone until one of its workers exists."""
    if pod.position.roles:
        staying = (each for each in members(ledger, pod) if not each.terminating)
        return 1 + pod.position.roles[1].replicas * any(
            e.position.role == "worker" for e in staying
        )
    return pod.gang.minimum or 1


def at_minimum(ledger, pod):
    started = sum(counts_towards_minimum(ledger, each) for each in members(ledger, pod))
    return started >= minimum(ledger, pod)


def assert_minimum_has_room(ledger, pod):
    """Invariants 4 and 5: nothing is bound or evicted for a part of a gang."""
    if pod.gang_key:
        placed = [
            each
            for each in members(ledger, pod)
            if counts_towards_minimum(ledger, each) or each.uid in ledger.holds
        ]
        assert len(placed) >= minimum(ledger, pod)
        workers = [
            each for each in members(ledger, pod) if each.options.subgroup and not each.terminating
        ]
        assert not workers or any(
            each in placed for each in members(ledger, pod) if each.options.subgroup
        )


def assert_no_gang_is_maimed(ledger, victims: list[Pod]):
    for pod in victims:
        left = [each for each in members(ledger, pod) if counts_towards_minimum(ledger, each)]
        assert not any(each.running for each in left) or len(left) >= minimum(ledger, pod)


def may_lose_promise(ledger, pod, hold, stronger):
    """Whether a rule of the manual lets this promise be revoked. `stronger` took room since."""
    room = ledger.nodes.live(hold.node)
    if room is None or room.node.cordoned or hold.cause is PipelineCause.AHEAD:
        return True
    there = [each for each in ledger.pods if each.node == hold.node and not each.finished]
    if any(each.deleted is not None and ledger.now >= each.deleted + 60 for each in there):
        return True
    if (
        hold.source
        and not hold.source.namespace
        and hold.source.uid not in ledger.reservations.terms
    ):
        return True

    def repairs(other):
        equal = other.priority == pod.priority and hold.cause is PipelineCause.RELEASE
        return equal and any(each.running for each in members(ledger, other))

    return any(
        (node == hold.node or other.queue == pod.queue == LIMITED_QUEUE)
        and (other.priority > pod.priority or repairs(other))
        and hold.cause not in (PipelineCause.HAND_OVER, PipelineCause.MOVE)
        and (
            hold.cause is not PipelineCause.RECLAIM
            or ledger.queue_of(other) == ledger.queue_of(pod)
        )
        for other, node in stronger
    )
