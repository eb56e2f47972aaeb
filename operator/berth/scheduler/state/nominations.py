"""A promise's durable copy: `nominatedNodeName`, and the message of the pod's condition.

Only a scheduler can write a pod's status, and the Binding replaces the condition, so the copy
needs neither protection nor cleaning up. The wording is a stored format: see docs/pipelined.md.
"""

import re

from berth.ledger.holds import Hold, PipelineCause, TaskStatus
from berth.model.objects import ObjectRef
from berth.model.pods import Reason, ScheduledCondition
from berth.model.reservation_terms import BERTH_PREFIX
from berth.model.times import parse_instant, timestamp

_HOW = {
    PipelineCause.AHEAD: "as running work ends",
    PipelineCause.RELEASE: "that is being released",
    PipelineCause.PREEMPTION: "by preemption",
    PipelineCause.RECLAIM: "by reclaim from another queue",
    PipelineCause.HAND_OVER: "by hand-over",
}
_SOURCE = re.compile(r"Reserved by (?:([^/ ]+)/)?(\S+) \(uid ([^ ,)]+)(?:, (\S+))?\)")
_START = re.compile(r"Expected start: (\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)")


def encode(hold: Hold) -> ScheduledCondition:
    message = f"Promised room on {hold.node} {_HOW[hold.cause]}."
    if source := hold.source:
        path = "/".join(filter(None, (source.namespace, source.name)))
        dialect = "" if hold.prefix == BERTH_PREFIX else f", {hold.prefix}"
        message += f" Reserved by {path} (uid {source.uid}{dialect})."
    if hold.cause is PipelineCause.AHEAD:
        message += f" Expected start: {'unknown' if hold.start is None else timestamp(hold.start)}."
    return ScheduledCondition(Reason.PIPELINED, message, hold.node)


def decode(condition: ScheduledCondition, now: float) -> Hold:
    """A nomination that Berth did not write is taken as an ordinary promise."""
    message = condition.message
    causes = (cause for cause, how in _HOW.items() if f"{condition.node} {how}." in message)
    source, start = _SOURCE.search(message), _START.search(message)
    return Hold(
        condition.node,
        TaskStatus.PIPELINED,
        now,
        next(causes, PipelineCause.RELEASE),
        ObjectRef(source[1] or "", source[2], source[3]) if source else None,
        prefix=(source and source[4]) or BERTH_PREFIX,
        start=parse_instant(start[1]) if start else None,
    )
