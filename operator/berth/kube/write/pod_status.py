"""A waiting pod's `PodScheduled` condition and `nominatedNodeName`."""

import time

from berth.kube.client.api import STRATEGIC_PATCH, ApiError, Json
from berth.kube.kinds import PODS, path_of
from berth.kube.write.context import WriteContext
from berth.model.pods import Pod, Reason, ScheduledCondition
from berth.model.times import timestamp


async def sync_condition(context: WriteContext, uid: str) -> None:
    """Make the pod say what the scheduler has to say of it now, if it is still waiting.

    It looks again after each write, since the scheduler may have changed its mind meanwhile.
    """
    written = None
    while (pod := context.pod(uid)) and (report := context.scheduler.condition_of(uid)):
        if report in (pod.condition, written):
            return
        if await write(context, pod, report):
            written = report
            if report.reason == Reason.PIPELINED:
                context.event(pod, "Pipelined", report.message)
            elif report.reason not in (Reason.ERROR, Reason.BINDING_VOLUMES):
                context.event(pod, "FailedScheduling", report.message, warning=True)


async def write(context: WriteContext, pod: Pod, report: ScheduledCondition, **more: str) -> bool:
    """False if the pod had changed, which the ledger then knows. It may have been bound."""
    condition: Json = {
        "type": "PodScheduled",
        "status": "False",
        "reason": report.reason,
        "message": report.message,
        "observedGeneration": pod.generation,
        **more,
    }
    if pod.condition is None:
        condition["lastTransitionTime"] = timestamp(time.time())
    status = {"conditions": [condition], "nominatedNodeName": report.node or None}
    body = {"metadata": {"resourceVersion": str(pod.version)}, "status": status}
    try:
        reply = await context.api.request(
            "PATCH", f"{path_of(pod)}/status", body, content_type=STRATEGIC_PATCH
        )
    except ApiError as error:
        if error.status not in (404, 409):
            raise
        await context.ingest.refresh(context.api, pod)
        return False
    context.ingest.put(PODS, reply)
    return True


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
