"""A pod's status: its `PodScheduled` condition, `nominatedNodeName` and record."""

import time

from berth.kube.client.api import STRATEGIC_PATCH, ApiError, Json
from berth.kube.kinds import PODS, path_of
from berth.kube.parse import record as stored
from berth.kube.write.context import WriteContext
from berth.model.pods import Pod
from berth.model.record import NO_RECORD, Record
from berth.model.tasks import Reason
from berth.model.times import timestamp
from berth.scheduler.decisions import PodStatus


async def sync_condition(context: WriteContext, uid: str) -> None:
    """Make the pod show what the scheduler has to say of it now, if it is still waiting.

    It looks again after each write, since the scheduler may have changed its mind meanwhile.
    """
    written = None
    while (pod := context.pod(uid)) and (status := context.scheduler.status_of(uid)):
        if status in ((pod.condition, pod.record), written):
            return
        if await write(context, pod, status):
            written, (reason, message, _) = status, status.condition
            if status.condition == pod.condition:
                continue
            if reason == Reason.PIPELINED:
                context.event(pod, "Pipelined", message)
            elif reason not in (Reason.ERROR, Reason.BINDING_VOLUMES, Reason.BINDING_DEVICES):
                context.event(pod, "FailedScheduling", message, warning=True)


async def write(context: WriteContext, pod: Pod, status: PodStatus, **more: str) -> bool:
    """False if the pod had changed, which the ledger then knows. It may have been bound."""
    (reason, message, node), record = status
    condition: Json = {
        "type": "PodScheduled",
        "status": "False",
        "reason": reason,
        "message": message,
        "observedGeneration": pod.generation,
        **more,
    }
    if pod.condition is None:
        condition["lastTransitionTime"] = timestamp(time.time())
    conditions = [condition]
    if (record, pod.record) != (NO_RECORD, NO_RECORD):
        conditions.append(stored.encode(record, pod, status.condition))
    return await _patch(context, pod, {"conditions": conditions, "nominatedNodeName": node or None})


async def write_record(context: WriteContext, pod: Pod, record: Record) -> bool:
    """Write the record alone, and take Berth's `DisruptionTarget` off. False as for `write`."""
    conditions = [stored.encode(record, pod, pod.condition)]
    if pod.disruption_target:
        conditions.append({"type": "DisruptionTarget", "$patch": "delete"})
    return await _patch(context, pod, {"conditions": conditions})


async def sync_record(context: WriteContext, uid: str) -> None:
    """Bring a running pod's record up to date."""
    while (pod := context.pod(uid)) and (record := context.scheduler.record_of(uid)) is not None:
        if await write_record(context, pod, record):
            return


async def clear_nomination(context: WriteContext, pod: Pod) -> None:
    """A Binding leaves it set, which misleads if the pod went elsewhere."""
    body = {"metadata": {"uid": pod.uid}, "status": {"nominatedNodeName": None}}
    try:
        await context.api.send(
            "PATCH", f"{path_of(pod)}/status", body, content_type=STRATEGIC_PATCH
        )
    except ApiError as error:
        if not error.refused:
            raise


async def _patch(context: WriteContext, pod: Pod, status: Json) -> bool:
    return await patch(context, pod, status) is not None


async def patch(context: WriteContext, pod: Pod, status: Json) -> Json | None:
    """Returns the pod as it is stored. None if it had changed, which the ledger then knows."""
    body = {"metadata": {"resourceVersion": str(pod.version)}, "status": status}
    try:
        reply = await context.api.request(
            "PATCH", f"{path_of(pod)}/status", body, content_type=STRATEGIC_PATCH
        )
    except ApiError as error:
        await context.resolve_conflict(pod, error)
        return None
    context.ingest.put(PODS, reply)
    return reply
