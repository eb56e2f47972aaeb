"""Saying which booking, hold or maintenance window keeps a pod out, and what would let it in."""

from berth.ledger.index.node_info import NodeInfo
from berth.ledger.ledger import Ledger
from berth.model.pods import Pod
from berth.model.tasks import Task
from berth.model.times import NEVER, timestamp
from berth.placement import maintenance, resources
from berth.placement.base import View
from berth.placement.filter import PodFilter

_ANNOTATION = 'the annotation berth.dev/backfill: "true"'


def by_later_start(ledger: Ledger, pod_filter: PodFilter) -> str:
    """Sentences to add to its message, or nothing. They name the node that is free the longest."""
    task, nodes = pod_filter.task, ledger.nodes
    if type(task) is not Pod or not ledger.has_later_starts:
        return ""
    held = resources.held_ahead(nodes, task.requests).nodes & pod_filter.eligible
    if (held := pod_filter.allowed(View.FUTURE, held)).any():
        return _by_hold(task, max(map(nodes.at, held.nonzero()[0].tolist()), key=_held_from))
    if pod_filter.maintenance is None:
        return ""
    free = resources.free(nodes, task.requests, View.FUTURE)
    closed = pod_filter.maintenance.nodes & pod_filter.could_ever_fit()
    with_room = resources.enough(task.requests, free, closed)
    if not (rows := (with_room if with_room.any() else closed).nonzero()[0]).size:
        return ""
    node_info = nodes.at(int(rows[maintenance.closes_at(ledger, ledger.now)[rows].argmax()]))
    window = maintenance.next_window(ledger, node_info, ledger.now)
    assert window is not None
    subject = f" MaintenanceWindow {window.name} closes {node_info.name}"
    if window.starts <= ledger.now:
        return f"{subject} until {timestamp(window.ends)}."
    advice = _advice(task, known=True) if with_room.any() else ""
    return f"{subject} from {timestamp(window.starts)}.{advice}"


def _held_from(node_info: NodeInfo) -> float:
    return min(each.start or -NEVER for each in node_info.held_ahead.values())


def _by_hold(task: Task, node_info: NodeInfo) -> str:
    first = min(node_info.held_ahead.values(), key=lambda e: (e.start or -NEVER, e.task.name))
    what = "held for another job"
    if first.is_reservation:
        what = f"booked by Reservation {first.task.name}"
    when = "" if first.start is None else f" from {timestamp(first.start)}"
    return f" Room on {node_info.name} is {what}{when}.{_advice(task, known=bool(when))}"


def _advice(task: Task, *, known: bool) -> str:
    if task.timing.accepts_eviction:
        return ""
    # A Deployment's pod cannot state a run time.
    source = (
        "a maxRuntime on its queue" if task.timing.endless and task.controllers else "a run time"
    )
    ways = f"{source} that ends by then, or with {_ANNOTATION}" if known else _ANNOTATION
    return f" It could borrow that room with {ways}."
