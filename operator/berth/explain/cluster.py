"""Views of the ledger for the CLI: each node's capacity, every hold, and the queue tree."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

from berth.explain import devices, node_devices
from berth.explain.devices import DeviceView, GivenDevice
from berth.ledger.charges import Charge, Presence
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.ledger import Ledger
from berth.ledger.transaction import Transaction
from berth.model.holds import Hold, HoldKind, PipelineCause
from berth.model.maintenance import MaintenanceWindow
from berth.model.objects import Node
from berth.model.pods import Pod
from berth.model.queues import Queue, QueueStatus
from berth.model.reservation_terms import Owner
from berth.model.resources import PODS, Resources, accumulate, fits, total
from berth.model.selectors import matches
from berth.model.tasks import Task
from berth.model.text import natural_order
from berth.model.times import NEVER
from berth.placement import maintenance
from berth.scheduler.controllers import expected_members, moves
from berth.scheduler.planning.forecast import is_sibling
from berth.scheduler.quota.fair_share import FairShares
from berth.scheduler.quota.status import QueueStatuses
from berth.scheduler.recovery import recorded_holds, recover_demand


class HoldCause(StrEnum):
    RESERVED = "reserved"
    BOOKED = "booked"
    OPERATING = "operating"
    STARVATION = "starvation"
    MIN_RUNTIME = "min-runtime"
    RELEASE = "release"
    PREEMPTION = "preemption"
    RECLAIM = "reclaim"
    HAND_OVER = "hand-over"
    MOVE = "move"
    VOLUMES = "volumes"
    DEVICES = "devices"
    GANG = "gang"


_CAUSES = {
    PipelineCause.AHEAD: HoldCause.STARVATION,
    PipelineCause.RELEASE: HoldCause.RELEASE,
    PipelineCause.PREEMPTION: HoldCause.PREEMPTION,
    PipelineCause.RECLAIM: HoldCause.RECLAIM,
    PipelineCause.HAND_OVER: HoldCause.HAND_OVER,
    PipelineCause.MOVE: HoldCause.MOVE,
}


class PodActivity(StrEnum):
    RUNNING = "running"
    TERMINATING = "terminating"
    TO_BE_EVICTED = "to-be-evicted"


class Awaited(NamedTuple):
    pod: Pod
    activity: PodActivity
    until: float


class HoldView(NamedTuple):
    """One hold. A time of NEVER is one that is not known, or that does not apply."""

    kind: HoldKind
    why: HoldCause
    holder: Task
    node: str
    queue: str
    amounts: Resources
    owners: tuple[Owner, ...] = ()
    awaits: tuple[Awaited, ...] = ()
    start: float = NEVER
    expires: float = NEVER
    devices: tuple[GivenDevice, ...] | None = None
    """None in a cluster without DRA."""
    from_devices: frozenset[str] = frozenset()
    """The names under which the node's devices count in `amounts`."""


class ResourceBreakdown(NamedTuple):
    """One resource of a node. The last four sum to `allocatable`, unless it is overcommitted."""

    allocatable: int
    used: int
    releasing: int
    held: int
    idle: int


class NodeView(NamedTuple):
    node: Node
    resources: dict[str, ResourceBreakdown]
    devices: tuple[DeviceView, ...] | None = None
    """Its own. None in a cluster without DRA."""
    maintenance: MaintenanceWindow | None = None
    """Its present or next window."""

    def drivers(self) -> dict[str, ResourceBreakdown]:
        found = node_devices.by_driver(self.devices or ())
        return {driver: ResourceBreakdown(*parts) for driver, parts in found.items()}


class QueueView(NamedTuple):
    queue: Queue
    path: tuple[str, ...]
    status: QueueStatus
    served_by: Mapping[str, str]
    """For each resource name that DRA serves, its class."""
    booked: Mapping[str, Resources]
    """What Reservations that have not started will hold, by flavor. The sum is under ""."""


class WindowView(NamedTuple):
    window: MaintenanceWindow
    nodes: list[str]


def recover_holds(ledger: Ledger) -> None:
    """Rebuild the scheduler's in-memory holds, as far as they are recorded on the pods."""
    ledger.catch_up_devices()
    with Transaction(ledger) as transaction:
        for task, hold in list(recorded_holds(ledger)):
            transaction.hold(task.uid, hold)
        transaction.commit()
    expected_members.recover(ledger)
    moves.recover(ledger)


def nodes(ledger: Ledger) -> list[NodeView]:
    pool = ledger.settings.node_selector
    node_infos = sorted(ledger.nodes, key=lambda node_info: natural_order(node_info.name))
    on_node, has_dra = ledger.devices.inventory.on_node, devices.has_dra(ledger)
    return [
        NodeView(
            node_info.node,
            _breakdown(node_info),
            devices.views(ledger, on_node[node_info.name]) if has_dra else None,
            maintenance.next_window(ledger, node_info, ledger.now),
        )
        for node_info in node_infos
        if node_info.node and matches(pool, node_info.node.labels)
    ]


def holds(ledger: Ledger) -> list[HoldView]:
    """The expected members of one gang on one node are shown as one."""
    found: dict[object, HoldView] = {}
    for kind, charge in ledger.all_holds():
        task = charge.task
        key = (task.gang_key, charge.node) if kind is HoldKind.EXPECTED else task.uid
        if view := found.get(key):
            amounts = total((view.amounts, charge.from_start or charge.from_future))
            found[key] = view._replace(amounts=amounts)
            if more := devices.of_hold(ledger, charge):
                found[key] = found[key]._replace(devices=(*(view.devices or ()), *more))
        else:
            found[key] = hold_view(ledger, kind, charge)
    return sorted(found.values(), key=lambda each: (natural_order(each.node), each.holder.path))


def windows(ledger: Ledger) -> list[WindowView]:
    """Those that have not ended, the earliest first."""
    current = (each for each in ledger.maintenance_windows if each.ends > ledger.now)
    return [window_view(ledger, e) for e in sorted(current, key=lambda e: (e.starts, e.name))]


def window_view(ledger: Ledger, window: MaintenanceWindow) -> WindowView:
    rows = maintenance.nodes_of(ledger, window).nonzero()[0].tolist()
    return WindowView(
        window, sorted((ledger.nodes.at(row).name for row in rows), key=natural_order)
    )


def hold_view(ledger: Ledger, kind: HoldKind, charge: Charge) -> HoldView:
    task = charge.task
    result = HoldView(
        kind,
        HoldCause.VOLUMES,
        task,
        charge.node,
        charge.queue,
        charge.from_start or charge.from_future,
    )
    if devices.has_dra(ledger):
        node = ledger.nodes.by_name[charge.node].node
        counted = node.from_devices if node else frozenset()
        result = result._replace(devices=devices.of_hold(ledger, charge), from_devices=counted)
    if kind is HoldKind.RESERVATION:
        reservation = ledger.reservations.effective[task.uid]
        result = result._replace(owners=reservation.terms.owners, expires=reservation.expires)
        if charge.from_start:
            pods = filter(None, (ledger.pods.by_uid.get(e.uid) for e in reservation.status.victims))
            victims = (Awaited(pod, PodActivity.TO_BE_EVICTED, reservation.starts) for pod in pods)
            result = result._replace(start=reservation.starts, awaits=tuple(victims))
            return result._replace(why=HoldCause.BOOKED)
        backing = (ledger.charges[uid] for uid in ledger.reservations.consumers[task.uid])
        placeholders = (each.from_future for each in backing if each.task.is_placeholder)
        amounts = total([charge.from_future, *placeholders])
        return result._replace(why=HoldCause.RESERVED, amounts=amounts)
    if kind is HoldKind.OPERATING_POD:
        return result._replace(
            why=HoldCause.OPERATING, owners=ledger.reservations.terms[task.uid].owners
        )
    if kind is HoldKind.ASSUMED:
        awaited = devices.conditions(ledger, task, result.devices or ())
        if awaited or (result.devices and not task.constraints.claims):
            return result._replace(why=HoldCause.DEVICES)
        return result
    if kind is HoldKind.REPLACEMENT:
        return result._replace(why=HoldCause.MOVE)
    hold = ledger.holds[task.uid]
    awaits = tuple(sorted(_awaited(ledger, task, hold), key=lambda e: (e.until, e.pod.path)))
    start = awaits[-1].until if awaits else NEVER
    if hold.cause is PipelineCause.AHEAD:
        start = NEVER if hold.start is None else hold.start
    if kind is HoldKind.EXPECTED and task.gang:
        result = result._replace(holder=replace(task, name=task.gang.name))
        if hold.cause is not PipelineCause.AHEAD:
            return result._replace(why=HoldCause.GANG, awaits=awaits, start=start)
    why = HoldCause.MIN_RUNTIME if hold.will_evict else _CAUSES[hold.cause]
    return result._replace(why=why, awaits=awaits, start=start)


def tree(ledger: Ledger) -> list[QueueView]:
    """All queues, depth first: each is followed by its descendants."""
    recover_demand(ledger)
    queues, statuses = ledger.queues, QueueStatuses(ledger, FairShares(ledger))
    served_by, booked = ledger.devices.inventory.served_by, _booked(ledger)
    return [
        QueueView(
            queues.by_name[path[-1]], path, statuses.of(path[-1]), served_by, booked[path[-1]]
        )
        for path in sorted(queues.ancestors.values())
    ]


def _booked(ledger: Ledger) -> Mapping[str, Mapping[str, Resources]]:
    """By queue, with those below it. Bookings are added up, whether or not they overlap."""
    found = defaultdict[str, dict[str, dict[str, int]]](dict)
    for node_info in ledger.nodes.held_ahead.values():
        for charge in (each for each in node_info.held_ahead.values() if each.is_reservation):
            amounts = {name: n for name, n in charge.from_start.items() if name != PODS}
            for queue in ledger.queues.ancestors.get(charge.queue, ()):
                for flavor in ("", charge.node_set.flavor):
                    accumulate(found[queue].setdefault(flavor, {}), amounts)
    return found


def _awaited(ledger: Ledger, task: Task, hold: Hold) -> Iterator[Awaited]:
    node_info = ledger.nodes.by_name[hold.node]
    starved = hold.cause is PipelineCause.AHEAD
    # A gang member may already fit on its node, and wait only for capacity for other members.
    if task.gang and not starved and hold.source is None and _has_all_promised(node_info):
        return
    for charge in node_info.charges.values():
        other = charge.task
        if not isinstance(other, Pod) or not other.node:
            continue
        if charge.presence is Presence.RELEASING and other.deleted is None:
            yield Awaited(other, PodActivity.TO_BE_EVICTED, ledger.now + other.timing.grace)
        elif charge.presence is Presence.RELEASING and other.deleted is not None:
            yield Awaited(other, PodActivity.TERMINATING, other.deleted)
        elif other.uid in hold.victims and hold.start is not None:
            yield Awaited(other, PodActivity.TO_BE_EVICTED, hold.start + other.timing.grace)
        elif starved and charge.is_finite and not is_sibling(charge, task):
            end = charge.gone_by(grace=False)
            if hold.start is None or end <= hold.start:
                yield Awaited(other, PodActivity.RUNNING, end)


def _has_all_promised(node_info: NodeInfo) -> bool:
    return fits(
        total(each.from_future for each in node_info.charges.values() if not each.from_idle),
        node_info.idle(),
    )


def _breakdown(node_info: NodeInfo) -> dict[str, ResourceBreakdown]:
    real = [each for each in node_info.charges.values() if _occupies(each.task)]
    used = total(each.from_idle for each in real if each.presence is not Presence.RELEASING)
    releasing = total(each.from_idle for each in real if each.presence is Presence.RELEASING)
    idle_now, future, result = node_info.idle(), node_info.future(), {}
    for name, amount in node_info.allocatable.items():
        taken = used.get(name, 0), releasing.get(name, 0)
        idle = max(min(idle_now[name], future[name]), 0)
        result[name] = ResourceBreakdown(amount, *taken, max(amount - sum(taken) - idle, 0), idle)
    return result


def _occupies(task: Task) -> bool:
    return isinstance(task, Pod) and bool(task.node) and not task.is_placeholder
