"""Failed: the one path by which an attempt gives its room back, and the back-off that follows."""

from collections.abc import Hashable

from berth.ledger.holds import TaskStatus
from berth.model.objects import Object
from berth.model.pods import Pod, Reason, ScheduledCondition
from berth.placement.volumes import pvcs
from berth.scheduler.decisions import Event, InternalError
from berth.scheduler.state.context import Backoff, Context
from berth.scheduler.state.scheduling_queue import WaitCondition

_LONGEST_BACKOFF = 30.0
_NODES_REMEMBERED = 16


def unreserve_and_back_off(
    context: Context, members: list[Pod], reason: str, message: str, culprit: Pod | None = None
) -> None:
    """Release the ask, the allocation and the assumed volumes together, and back off."""
    ledger = context.ledger
    for pod in members:
        blamed = culprit is None or pod.uid == culprit.uid
        text = message if blamed or not culprit else f"gang member {culprit.name}: {message}"
        retry_at = record_failure(context, pod, reason, text, blame_node=blamed)
        ledger.set_hold(pod.uid, None)
        # Capacity moves with other pods' attempts too, so waking on it would defeat the back-off.
        events = frozenset(each for each in pvcs.of(ledger, pod).wake_events if not _capacity(each))
        context.park([pod], WaitCondition(None, events, retry_at))
    if key := members[0].gang_key:
        ledger.changes.gangs.add(key)


class IsolateErrors:
    """A bug that one object runs into must not stop the scheduling of all the others."""

    def __init__(self, context: Context, subject: Object) -> None:
        self._context, self._subject = context, subject

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        if not isinstance(error, Exception):
            return False
        context, subject = self._context, self._subject
        context.decisions.append(InternalError(subject, error))
        if isinstance(subject, Pod) and context.ledger.state(subject.uid) is not TaskStatus.BINDING:
            unreserve_and_back_off(
                context, [subject], "InternalError", f"{type(error).__name__} in the scheduler"
            )
        return True


def record_failure(
    context: Context, pod: Pod, reason: str, message: str, *, blame_node: bool
) -> float:
    info, hold = context.info(pod), context.ledger.holds.get(pod.uid)
    count, _, nodes, _ = info.backoff or Backoff(0, 0.0, (), "")
    if hold and blame_node:
        nodes = (*(name for name in nodes if name != hold.node), hold.node)[-_NODES_REMEMBERED:]
    retry_at = context.now + min(2.0 ** min(count, 10), _LONGEST_BACKOFF)
    info.backoff = Backoff(count + 1, retry_at, nodes, message)
    condition = ScheduledCondition(Reason.ERROR, f"{reason}: {message}")
    if info.condition != condition:
        context.decisions.append(Event(pod, reason, message))
    context.set_condition(pod, condition)
    return retry_at


def _capacity(event: Hashable) -> bool:
    return isinstance(event, tuple) and event[0] == "capacity"
