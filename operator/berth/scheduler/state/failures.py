"""The path by which a failed attempt gives back all that it held, and the back-off that follows."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType

from berth.ledger.events import StorageCapacityChanged
from berth.ledger.transaction import release
from berth.model.holds import TaskStatus
from berth.model.objects import Object
from berth.model.tasks import Reason, ScheduledCondition, Task
from berth.placement.volumes import pvcs
from berth.scheduler.decisions import Event, InternalError
from berth.scheduler.state.context import Context
from berth.scheduler.state.scheduling_queue import Backoff
from berth.scheduler.state.wait_condition import WaitCondition

_LONGEST_BACKOFF = 30.0
_NODES_REMEMBERED = 16


def unreserve_and_back_off(
    context: Context,
    members: Sequence[Task],
    reason: str,
    message: str,
    culprit: Task | None = None,
    planned: Mapping[str, str] = MappingProxyType({}),
) -> None:
    """Later attempts avoid the culprit's node, or with no culprit each member's.

    `planned` has the node of each member that has no hold yet.
    """
    ledger = context.ledger
    held = {task.uid: hold.node for task in members if (hold := ledger.holds.get(task.uid))}
    release(ledger, held)
    nodes = held | dict(planned)
    for task in members:
        if culprit is None or task.uid == culprit.uid:
            retry_at = record_failure(context, task, reason, message, nodes.get(task.uid, ""))
        else:
            text = f"gang member {culprit.name}: {message}"
            retry_at = record_failure(context, task, reason, text, "")
        # Other pods' attempts change storage capacity, so waking on it would defeat the back-off.
        events = pvcs.of(ledger, task).wake_events
        kept = frozenset(each for each in events if not isinstance(each, StorageCapacityChanged))
        context.park([task], WaitCondition(None, kept, retry_at))


def record_failure(context: Context, task: Task, reason: str, message: str, node: str) -> float:
    """Say what failed, and return when to try again. Later attempts avoid `node`."""
    info = context.queue.info(task)
    tries, _, nodes, _ = info.backoff or Backoff(0, 0.0, (), "")
    if node:
        nodes = (*(name for name in nodes if name != node), node)[-_NODES_REMEMBERED:]
    retry_at = context.ledger.now + min(2.0 ** min(tries, 10), _LONGEST_BACKOFF)
    info.backoff, info.verified_node = Backoff(tries + 1, retry_at, nodes, message), ""
    if context.set_condition(task, ScheduledCondition(Reason.ERROR, f"{reason}: {message}")):
        context.sink.emit(Event(task, reason, message))
    return retry_at


class IsolateErrors:
    """Turns an exception into a failure of one object, so that the others are still scheduled."""

    def __init__(self, context: Context, subject: Object) -> None:
        self._context, self._subject = context, subject

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        if not isinstance(error, Exception):
            return False
        context, subject = self._context, self._subject
        context.sink.emit(InternalError(subject, error))
        if isinstance(subject, Task) and context.ledger.status(subject.uid) < TaskStatus.BINDING:
            message = f"{type(error).__name__} in the scheduler"
            unreserve_and_back_off(context, [subject], "InternalError", message)
        return True
