"""The sentences in pod conditions that release 0.1.0 reads back after a restart.

The record has taken their place. They are still written, so that a mixed pair of replicas and a
roll-back work, and read where a pod has no record or a stale one. Their wording must not change.
"""

import re
from collections.abc import Iterable
from contextlib import suppress

from berth.model.holds import Allocation, Hold, PipelineCause, TaskStatus
from berth.model.objects import ObjectRef
from berth.model.record import FailedStep, Record
from berth.model.reservation_terms import BERTH_PREFIX
from berth.model.tasks import ScheduledCondition
from berth.model.text import printable
from berth.model.times import parse_instant, timestamp

LONGEST_MESSAGE = 1000

_GANG_STARTED = " Its gang has started."
_HOW = {
    PipelineCause.AHEAD: "as running work ends",
    PipelineCause.RELEASE: "that is being released",
    PipelineCause.PREEMPTION: "by preemption",
    PipelineCause.RECLAIM: "by reclaim from another queue",
    PipelineCause.HAND_OVER: "by hand-over",
    PipelineCause.MOVE: "by moving pods",
}
_SOURCE = re.compile(r"Reserved by (?:([^/ ]+)/)?(\S+) \(uid ([^ ,)]+)(?:, (\S+))?\)")
_START = re.compile(r"Expected start: (\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)")
_PLACED = re.compile(r"Placed on (\S+), waiting for ")
_EVICTED_FOR = re.compile(r"berth: .* \(for ([-\w]+)\)")


def promised(hold: Hold) -> str:
    message = f"Promised room on {hold.node} {_HOW[hold.cause]}."
    if source := hold.source:
        path = "/".join(filter(None, (source.namespace, source.name)))
        dialect = "" if hold.allocation.prefix == BERTH_PREFIX else f", {hold.allocation.prefix}"
        message += f" Reserved by {path} (uid {source.uid}{dialect})."
    if hold.cause is PipelineCause.AHEAD:
        message += f" Expected start: {'unknown' if hold.start is None else timestamp(hold.start)}."
    return message


def placed(node: str, awaited: Iterable[str]) -> str:
    return f"Placed on {node}, waiting for {', '.join(awaited)}."


def victim(message: str, preemptor: str) -> str:
    """The message of the condition `DisruptionTarget`."""
    return f"berth: {message} (for {preemptor})"


def finish(message: str, gang_started: bool) -> str:
    """Make a message safe to show, cut it to length, and say if the pod's gang has started."""
    suffix = _GANG_STARTED if gang_started else ""
    message, limit = printable(message[: LONGEST_MESSAGE + 1]), LONGEST_MESSAGE - len(suffix)
    return (message if len(message) <= limit else message[: limit - 3] + "...") + suffix


def read_condition(condition: ScheduledCondition) -> Record:
    """All that a waiting task's condition and nomination say."""
    refused = condition.message.startswith("PodBindFailure: ")
    return Record(
        _read_hold(condition),
        FailedStep.BINDING if refused else None,
        condition.message.endswith(_GANG_STARTED),
    )


def read_victim(message: str) -> str:
    """The preemptor's UID, if Berth wrote this message."""
    return found[1] if (found := _EVICTED_FOR.fullmatch(message)) else ""


def _read_hold(condition: ScheduledCondition) -> Hold | None:
    """A nomination that Berth did not write is taken as an ordinary promise."""
    _, message, node = condition
    if not node:
        found = _PLACED.match(message)
        return Hold(Allocation(found[1]), TaskStatus.WAITING, 0) if found else None
    allocation, start = Allocation(node), None
    if source := _SOURCE.search(message):
        ref = ObjectRef(source[1] or "", source[2], source[3])
        allocation = Allocation(node, ref, source[4] or BERTH_PREFIX)
    if found := _START.search(message):
        with suppress(ValueError):
            start = parse_instant(found[1])
    causes = (cause for cause, how in _HOW.items() if f"{node} {how}." in message)
    return Hold(allocation, TaskStatus.PIPELINED, 0, next(causes, PipelineCause.RELEASE), start)
