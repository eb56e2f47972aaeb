"""Failed: the one path by which an attempt gives its room back, and the back-off that follows."""

from collections.abc import Hashable

from berth.ledger.holds import State
from berth.model.objects import Object
from berth.model.pods import Pod, Reason, Report
from berth.placement.volumes import pvcs
from berth.scheduler.decisions import Event, Fault
from berth.scheduler.state.context import Context, Failure
from berth.scheduler.state.scheduling_queue import Wait

_LONGEST_BACKOFF = 30.0
_NODES_REMEMBERED = 16


def fail(
    context: Context, members: list[Pod], reason: str, message: str, culprit: Pod | None = None
) -> None:
    """Release the ask, the allocation and the assumed volumes together, and back off."""
    ledger = context.ledger
    for pod in members:
        blamed = culprit is None or pod.uid == culprit.uid
        text = message if blamed or not culprit else f"gang member {culprit.name}: {message}"
        retry_at = note(context, pod, reason, text, blame_node=blamed)
        ledger.set_hold(pod.uid, None)
        # Capacity moves with other pods' attempts too, so waking on it would defeat the back-off.
        topics = frozenset(each for each in pvcs.of(ledger, pod).topics if not _capacity(each))
        context.park([pod], Wait(None, topics, retry_at))
    if key := members[0].gang_key:
        ledger.changes.gangs.add(key)


class Contained:
    """A bug that one object runs into must not stop the scheduling of all the others."""

    def __init__(self, context: Context, subject: Object) -> None:
        self._context, self._subject = context, subject

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        if not isinstance(error, Exception):
            return False
        context, subject = self._context, self._subject
        context.decisions.append(Fault(subject, error))
        if isinstance(subject, Pod) and context.ledger.state(subject.uid) is not State.BINDING:
            fail(context, [subject], "InternalError", f"{type(error).__name__} in the scheduler")
        return True


def note(context: Context, pod: Pod, reason: str, message: str, *, blame_node: bool) -> float:
    memory, hold = context.memory(pod), context.ledger.holds.get(pod.uid)
    count, _, nodes, _ = memory.failure or Failure(0, 0.0, (), "")
    if hold and blame_node:
        nodes = (*(name for name in nodes if name != hold.node), hold.node)[-_NODES_REMEMBERED:]
    retry_at = context.now + min(2.0 ** min(count, 10), _LONGEST_BACKOFF)
    memory.failure = Failure(count + 1, retry_at, nodes, message)
    report = Report(Reason.ERROR, f"{reason}: {message}")
    if memory.report != report:
        context.decisions.append(Event(pod, reason, message))
    context.report(pod, report)
    return retry_at


def _capacity(topic: Hashable) -> bool:
    return isinstance(topic, tuple) and topic[0] == "capacity"
