"""The statuses of custom resources, each in its own dialect, as merge patches."""

import time
from typing import Any

from berth.kube.client.api import MERGE_PATCH, STRATEGIC_PATCH, ApiError, Json
from berth.kube.kinds import kind_of, path_of
from berth.kube.parse import claims
from berth.kube.parse.gangs import PHASES, scheduled_condition
from berth.kube.write.context import WriteContext
from berth.model.flavors import FlavorStatus
from berth.model.gangs import Gang, GangPhase, GangStatus
from berth.model.maintenance import WindowStatus
from berth.model.objects import (
    KOORDINATOR_GANGS,
    KUBERNETES_GANGS,
    VOLCANO,
    CustomObject,
    ObjectRef,
)
from berth.model.queues import Queue, QueueAmounts, QueueStatus
from berth.model.reservations import Condition, Reservation, ReservationStatus, SetStatus
from berth.model.resources import Resources, describe, quantity
from berth.model.times import NEVER, timestamp
from berth.scheduler.decisions import WriteStatus


async def write(context: WriteContext, decision: WriteStatus) -> None:
    """Patch the status. After a conflict, the newer version starts another cycle."""
    target = decision.target
    assert hasattr(target, "status")
    old, new = _encode(target, target.status), _encode(target, decision.status)
    if old == new:
        return
    path, content_type = f"{path_of(target)}/status", MERGE_PATCH
    if isinstance(target, Gang) and "conditions" in new:
        # Conditions are stamped here, so as not to differ above.
        stamp = {"lastTransitionTime": timestamp(time.time())}
        new["conditions"] = [each | stamp for each in new["conditions"]]
        if target.group == KUBERNETES_GANGS:  # Its other conditions are kept.
            content_type = STRATEGIC_PATCH
    body = {"metadata": {"resourceVersion": str(target.version)}, "status": _merge_patch(old, new)}
    try:
        if isinstance(target, Gang) and not await _has_subresource(context, target):
            path = path_of(target)
        reply = await context.api.request("PATCH", path, body, content_type=content_type)
    except ApiError as error:
        await context.resolve_conflict(target, error)
    else:
        context.ingest.put(kind_of(target), reply)


async def _has_subresource(context: WriteContext, group: Gang) -> bool:
    """Volcano's PodGroup has no status subresource, and Koordinator's has one in some releases."""
    if group.group != KOORDINATOR_GANGS:
        return group.group != VOLCANO
    found = await context.api.get(kind_of(group).root) or {"resources": []}
    return any(each["name"] == "podgroups/status" for each in found["resources"])


def _encode(target: CustomObject, status: object) -> Json:
    match status:
        case ReservationStatus():
            assert isinstance(target, Reservation)
            return _reservation(status, own=target.group == "berth.dev")
        case SetStatus() | FlavorStatus():
            return status._asdict()
        case WindowStatus():
            return _window(status)
        case GangStatus():
            assert isinstance(target, Gang)
            own = target.group == KUBERNETES_GANGS
            return _kubernetes_gang(status, target) if own else _gang(status, target.group)
        case QueueStatus():
            assert isinstance(target, Queue)
            return queue_status(status, target.group)
    return {}


def _reservation(status: ReservationStatus, *, own: bool) -> Json:
    fields = {
        "phase": status.phase,
        "nodeName": status.node,
        "nominatedNodeName": status.nominated if own else "",
        "allocatable": _quantities(status.allocatable),
        "allocated": _quantities(status.allocated),
        "devices": list(map(claims.stored, status.devices)),
        "currentOwners": list(map(_pod, status.owners)),
        "victims": list(map(_pod, status.victims)),
        "conditions": list(map(_condition, status.conditions)),
    }
    return _given(fields)


def _pod(ref: ObjectRef) -> Json:
    return {"namespace": ref.namespace, "name": ref.name, "uid": ref.uid}


def _window(status: WindowStatus) -> Json:
    in_the_way = [_given(e._asdict() | {"until": _time(e.until)}) for e in status.in_the_way]
    fields = {
        "phase": status.phase,
        "inTheWay": in_the_way,
        "emptyAt": _time(status.empty_at),
        "conditions": status.drained and [_condition(status.drained)],
    }
    return {"nodes": status.nodes, "remaining": status.remaining, **_given(fields)}


def _time(instant: float) -> str:
    return "" if instant == NEVER else timestamp(instant)


def _given(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value}


def _condition(condition: Condition) -> Json:
    return {
        "type": condition.type,
        "status": str(condition.status),
        "reason": condition.reason,
        "message": condition.message,
        "lastProbeTime": timestamp(condition.since),
        "lastTransitionTime": timestamp(condition.since),
    }


def _gang(status: GangStatus, group: str) -> Json:
    fields: Json = {
        "phase": PHASES[group][status.phase],
        "running": status.running,
        "succeeded": status.succeeded,
        "failed": status.failed,
    }
    if group == VOLCANO:
        fields["conditions"] = []
        if status.message:
            refusal = {
                "type": "Unschedulable",
                "reason": "NotEnoughResources",
                "message": status.message,
            }
            fields["conditions"] = [{"status": "True", **refusal}]
        elif status.phase in (GangPhase.RUNNING, GangPhase.FINISHED):
            fields["conditions"] = [{"status": "True", "type": "Scheduled"}]
    return fields


def _kubernetes_gang(status: GangStatus, group: Gang) -> Json:
    reasons = {GangPhase.RUNNING: "Scheduled", GangPhase.SCHEDULING: "Unschedulable"}
    condition = {
        "type": scheduled_condition(group.api_version),
        "status": str(status.phase is GangPhase.RUNNING),
        "reason": reasons.get(status.phase, "SchedulerError"),
        "message": status.message,
    }
    return {"conditions": [condition]}


def queue_status(status: QueueStatus, group: str = "berth.dev") -> Json:
    if group == VOLCANO:
        return {"allocated": _quantities(status.allocated)}
    return {
        **_queue_amounts(status.amounts),
        "flavors": [
            {"name": name, **_queue_amounts(each)} for name, each in status.flavors.items()
        ],
        # A printer column cannot show a map.
        "summary": {key: describe(each) for key, each in status.amounts._asdict().items()},
        "problem": status.problem,
        "warning": status.warning,
    }


def _queue_amounts(amounts: QueueAmounts) -> Json:
    return {key: _quantities(each) for key, each in amounts._asdict().items()}


def _quantities(amounts: Resources) -> Json:
    return {name: quantity(name, amount) for name, amount in amounts.items()}


def _merge_patch(old: Any, new: Any) -> Any:
    """All of the new value, and a null for each key that it no longer has."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return dict.fromkeys(old) | {key: _merge_patch(old.get(key), each) for key, each in new.items()}
