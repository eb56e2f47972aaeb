"""What a maintenance window does with the pods of one node, and when they will be gone."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from berth.ledger.charges import Preemptibility, Presence
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.ledger import Ledger
from berth.model.holds import TaskStatus
from berth.model.maintenance import InTheWay, MaintenanceWindow, Obstacle
from berth.model.pods import Pod
from berth.model.selectors import matches
from berth.model.times import NEVER
from berth.scheduler.preemption import evictions
from berth.scheduler.state.context import Context
from berth.scheduler.state.gang_info import evicted_with, get_gang_info


class NodeDrain(NamedTuple):
    in_the_way: list[InTheWay]
    """The last to go come first."""
    empty_at: float
    """-NEVER if the node is empty."""
    next_due: float
    is_blocked: bool
    """A pod is due, and waits for its budget or its gang."""
    to_evict: list[Pod]
    """Those that are not due yet, and that may go early."""


def drain(context: Context, window: MaintenanceWindow, node_info: NodeInfo) -> NodeDrain:
    """Evict those that are due, and say what is left."""
    ledger, now = context.ledger, context.ledger.now
    # A pod that is being bound counts too, since its Binding may land.
    there = (each.task for each in node_info.charges.values() if each.from_idle)
    pods = [e for e in there if type(e) is Pod and not (e.belongs_to_node or e.is_placeholder)]
    due = {pod.uid: _due(ledger, window, pod) for pod in pods}
    blocked = {
        pod.uid: obstacle
        for pod in pods
        if due[pod.uid] <= now and (obstacle := evict(context, window, pod))
    }
    found, empty_at = list(_reservations(ledger, window, node_info)), -NEVER
    for pod in pods:
        reason, gone = _fate(ledger, pod, due[pod.uid], blocked.get(pod.uid))
        empty_at = max(empty_at, gone)
        if gone > window.starts or reason is Obstacle.TO_BE_EVICTED or now >= window.starts:
            found.append(InTheWay("Pod", pod.namespace, pod.name, node_info.name, reason, gone))
    later = [pod for pod in pods if now < due[pod.uid] < NEVER]
    return NodeDrain(
        sorted(found, key=last_first),
        empty_at,
        min((due[pod.uid] for pod in later), default=NEVER),
        bool(blocked),
        [pod for pod in later if _may_go_early(ledger, window, pod)],
    )


def last_first(each: InTheWay) -> tuple[float, InTheWay]:
    return -each.until, each


def evict(context: Context, window: MaintenanceWindow, pod: Pod) -> Obstacle | None:
    """Evict the pod, with its gang if need be, or say what prevents that."""
    ledger, budgets = context.ledger, context.ledger.budgets
    node = ledger.nodes.by_name[pod.node].node
    if pod.uid in ledger.preemptor_of or not (
        node and matches(ledger.settings.node_selector, node.labels)
    ):
        return None
    pods = evicted_with(ledger, pod)
    if any(ledger.charges[each.uid].preemptibility is Preemptibility.NEVER for each in pods):
        return Obstacle.REFUSED
    assumed = get_gang_info(ledger, key).assumed if (key := pod.gang_key) else ()
    if any(ledger.status(each.uid) is TaskStatus.BINDING for each in assumed):
        return Obstacle.TO_BE_EVICTED  # Once it is known whether that member has been bound.
    debits = Counter(uid for each in pods for uid in budgets.covering(each))
    if any(count > budgets.allowed(uid) for uid, count in debits.items()):
        return Obstacle.BUDGET
    evictions.evict_for_maintenance(context, pods, window)
    return None


def _due(ledger: Ledger, window: MaintenanceWindow, pod: Pod) -> float:
    """When it is evicted, or NEVER."""
    charge, due = ledger.charges[pod.uid], window.starts - pod.timing.grace
    if not pod.node or charge.presence is not Presence.LIVE:
        return NEVER
    if pod.expected_end <= window.starts:
        due = max(due, pod.expected_end)  # It may yet finish.
    ours = ledger.is_responsible_for(pod.scheduler)
    # Berth cannot keep others' pods off the nodes, so it would evict their replacements for ever.
    if window.evicts and (ours or pod.created <= max(due, window.created)):
        return due
    allowed_from = charge.evictable_from
    if ours and pod.running_since >= window.created:
        allowed_from = min(allowed_from, _end_of_loan(window, pod))
    return max(due, allowed_from) if allowed_from <= window.starts else NEVER


def _end_of_loan(window: MaintenanceWindow, pod: Pod) -> float:
    """For a pod that was placed in spite of the window."""
    gone = pod.expected_end + pod.timing.grace
    if gone <= window.starts:
        return gone
    return -NEVER if pod.timing.accepts_eviction or pod.recorded_source else NEVER


def _may_go_early(ledger: Ledger, window: MaintenanceWindow, pod: Pod) -> bool:
    """Not one that ends in time, nor another scheduler's that may replace one that has gone."""
    if ledger.now <= pod.expected_end + pod.timing.grace and pod.expected_end <= window.starts:
        return False
    if not ledger.is_responsible_for(pod.scheduler):
        return pod.created <= window.created
    return window.evicts or pod.timing.accepts_eviction


def _fate(
    ledger: Ledger, pod: Pod, due: float, obstacle: Obstacle | None
) -> tuple[Obstacle, float]:
    """What becomes of a pod, and the whole second at which it is expected to be gone."""
    presence, grace = ledger.charges[pod.uid].presence, pod.timing.grace
    if presence is Presence.STUCK:
        return Obstacle.TERMINATING, NEVER
    if presence is Presence.RELEASING:
        return Obstacle.TERMINATING, math.ceil(pod.deleted or ledger.now + grace)
    end = pod.expected_end if pod.node else pod.timing.end(ledger.now)
    is_known = ledger.now <= end + grace < NEVER
    gone = math.ceil(end + grace) if is_known else NEVER
    if obstacle:
        return obstacle, gone
    if due < (end if is_known else NEVER):
        return Obstacle.TO_BE_EVICTED, math.ceil(due + grace)
    return Obstacle.ENDS_LATER if is_known else Obstacle.NO_KNOWN_END, gone


def _reservations(
    ledger: Ledger, window: MaintenanceWindow, node_info: NodeInfo
) -> Iterator[InTheWay]:
    reservations = ledger.reservations
    for each in map(reservations.effective.__getitem__, reservations.on_node[node_info.name]):
        if each.starts < window.ends and each.expires > window.starts:
            names = "Reservation", "", each.name, node_info.name
            yield InTheWay(*names, Obstacle.CANNOT_MOVE, each.expires)
