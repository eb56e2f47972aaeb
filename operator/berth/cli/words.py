"""Format model values as human-readable text."""

import time
from collections.abc import Sequence

from berth.explain.cluster import HoldCause, HoldView, PodActivity
from berth.model.holds import HoldKind
from berth.model.objects import ObjectRef
from berth.model.pods import ExpectedMember, Pod
from berth.model.reservation_terms import Owner
from berth.model.resources import DEVICE_CLASS, MILLI, PODS, Resources, is_extended, quantity, unit
from berth.model.selectors import selector_text
from berth.model.tasks import Task
from berth.model.times import NEVER, timestamp

ACTIVITIES = {
    PodActivity.RUNNING: "running",
    PodActivity.TERMINATING: "terminating",
    PodActivity.TO_BE_EVICTED: "to be evicted",
}
HOLD_CAUSES = {
    HoldCause.RESERVED: "reserved",
    HoldCause.BOOKED: "booked ahead",
    HoldCause.OPERATING: "stands in until an owner comes",
    HoldCause.STARVATION: "has waited long",
    HoldCause.MIN_RUNTIME: "evicts when a minimum run time ends",
    HoldCause.RELEASE: "room is being released",
    HoldCause.PREEMPTION: "preempts",
    HoldCause.RECLAIM: "reclaims from another queue",
    HoldCause.HAND_OVER: "is being handed the room",
    HoldCause.MOVE: "pods are being moved",
    HoldCause.VOLUMES: "awaits its volumes",
    HoldCause.DEVICES: "awaits its devices",
    HoldCause.GANG: "for members that do not exist yet",
}


def kind_of(task: Task) -> str:
    if isinstance(task, ExpectedMember) and task.gang:
        return "Gang"
    return "Pod" if isinstance(task, Pod) else "Reservation"


def name_of(task: Task) -> str:
    if isinstance(task, ExpectedMember) and task.gang:
        return f"{task.namespace}/{task.gang.name}"
    return task.path if isinstance(task, Pod) else task.name


def identity(task: Task) -> dict[str, object]:
    namespace = task.namespace if isinstance(task, Pod) else None
    return {"kind": kind_of(task), "namespace": namespace, "name": task.name}


def title(task: Task) -> str:
    return f"{kind_of(task)} {name_of(task)}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def some(names: Sequence[str], most: int = 8, between: str = ", ") -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return between.join(names[:most]) + more


def resource(name: str) -> str:
    """A resource's name for a table, in which a class's full name is too wide."""
    return name.replace(DEVICE_CLASS, "class/")


def amount(resource: str, value: int) -> str:
    """Format an amount, rounded for reading. A non-zero amount never shows as zero."""
    if unit(resource) == MILLI:
        if value % MILLI:
            return f"{value / MILLI:.3f}".rstrip("0").rstrip(".")
    elif resource != PODS:
        for power, suffix in reversed(list(enumerate(("Ki", "Mi", "Gi", "Ti", "Pi"), 1))):
            if value >= 1024**power:
                return f"{value / 1024**power:.1f}".removesuffix(".0") + suffix
    return quantity(resource, value)


def amounts(values: Resources) -> str:
    shown = {name: value for name, value in values.items() if name != PODS} or values
    return ", ".join(f"{name}={amount(name, shown[name])}" for name in sorted(shown)) or "nothing"


def size(values: Resources) -> str:
    """As `amounts`, without a device class that only repeats another resource's figure."""
    plain = {n for name, n in values.items() if is_extended(name) and DEVICE_CLASS not in name}
    shown = {name: n for name, n in values.items() if DEVICE_CLASS not in name or n not in plain}
    return resource(amounts(shown))


def moment(instant: float) -> str:
    if instant == NEVER:
        return "unknown"
    seconds = round(instant - time.time())
    size = abs(seconds)
    span = f"{size}s"
    for large, big, small, little in (
        (60, "m", 1, "s"),
        (3600, "h", 60, "m"),
        (86400, "d", 3600, "h"),
    ):
        if size >= large:
            rest = size % large // small
            span = f"{size // large}{big}" + (f"{rest}{little}" if rest else "")
    return f"{timestamp(instant)} ({f'in {span}' if seconds >= 0 else f'{span} ago'})"


def until(held: HoldView) -> str:
    match held.kind:
        case HoldKind.RESERVATION:
            end = "does not expire" if held.expires == NEVER else f"expires {moment(held.expires)}"
            return end if held.start == NEVER else f"starts {moment(held.start)}, {end}"
        case HoldKind.OPERATING_POD:
            return "until it is handed over or ends"
        case HoldKind.ASSUMED:
            parts = "devices" if held.why is HoldCause.DEVICES else "volumes"
            return f"until it is bound, or its {parts} fail"
        case HoldKind.EXPECTED:
            return "until they come, or gangs.holdTimeout passes"
        case HoldKind.REPLACEMENT:
            return "until its replacement comes, or defragmentation.holdTimeout passes"
        case HoldKind.PIPELINED:
            return f"expected start {moment(held.start)}"


def owner(value: Owner) -> str:
    parts = [selector_text(value.labels)] if value.labels else []
    if value.pod:
        parts.append(f"pod {_pattern(value.pod)}")
    if value.controller:
        parts.append(f"{value.controller.kind or 'controller'} {_pattern(value.controller)}")
    return " and ".join(parts) or "any pod"


def _pattern(ref: ObjectRef) -> str:
    name = ref.name or (f"with uid {ref.uid}" if ref.uid else "*")
    return f"{ref.namespace}/{name}" if ref.namespace else name


def purpose(held: HoldView) -> str:
    owners = some([owner(each) for each in held.owners], 3)
    return HOLD_CAUSES[held.why] + (f", for {owners}" if owners else "")
