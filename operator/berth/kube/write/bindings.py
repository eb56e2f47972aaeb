"""Writing a Binding, and finding out what became of it.

An error does not mean "not bound": the write may have landed, or may still. So each Binding carries
the pod's resource version, and before a hold is given up in doubt, the pod's status is written.
That moves the version on, after which no earlier Binding can succeed.
"""

import asyncio
import json
import time
from functools import partial

import structlog

from berth.kube.client.api import ApiError, Json
from berth.kube.kinds import path_of
from berth.kube.parse.reservation_annotations import ALLOCATED
from berth.kube.wellknown import BORROWED_UNTIL
from berth.kube.write import pod_status
from berth.kube.write.context import WriteContext
from berth.ledger.holds import Hold
from berth.model.pods import Pod, Reason, ScheduledCondition
from berth.model.times import NEVER, timestamp
from berth.scheduler.decisions import Bind

log = structlog.get_logger()

_TRIES = 4
_PAUSE_SECONDS = 0.2
_LONGEST_REQUEST = 90.0
"""Well past the time after which the API server abandons a request."""


async def bind(context: WriteContext, decision: Bind) -> None:
    uid, hold = decision.pod.uid, decision.hold
    outcome_unknown: Pod | None = None
    message = "the pod kept changing"
    for attempt in range(_TRIES):
        try:
            async with context.write_queue.slot():
                await context.ingest.synced.wait()
                pod = context.pod(uid)
                if pod is None or not context.scheduler.is_current_hold(uid, hold):
                    break
                if obstacle := context.scheduler.bind_obstacle(uid):
                    message = obstacle
                    break
                if await _post(context, pod, hold):
                    return _succeeded(context, pod, hold)
        except ApiError as error:
            message = str(error)
            if error.refused:
                break
            outcome_unknown = pod
            await asyncio.sleep(_PAUSE_SECONDS * 2**attempt)
    message = f"binding to node {hold.node} failed: {message}"
    if outcome_unknown:
        await _fence(context, outcome_unknown, message)
    if context.scheduler.is_current_hold(uid, hold):
        log.warning("bind failed", pod=decision.pod.path, error=message)
        context.metrics.bind_failed()
        context.report_result(lambda scheduler: scheduler.bind_failed(uid, hold, message))
    elif outcome_unknown and (pod := context.pod(uid)) and pod.node == hold.node:
        _succeeded(context, outcome_unknown, hold)
    return None


async def _post(context: WriteContext, pod: Pod, hold: Hold) -> bool:
    """False if the pod had changed, which the ledger then knows."""
    metadata: Json = {"name": pod.name, "uid": pod.uid, "resourceVersion": str(pod.version)}
    if annotations := _annotations(pod, hold):
        metadata["annotations"] = annotations
    body = {"metadata": metadata, "target": {"kind": "Node", "name": hold.node}}
    try:
        await context.api.send("POST", f"{path_of(pod)}/binding", body)
    except ApiError as error:
        if error.status in (404, 409):
            await context.ingest.refresh(context.api, pod)
            if _has_moved_on(context, pod):
                return False
        raise
    return True


def _annotations(pod: Pod, hold: Hold) -> dict[str, str]:
    """They reach the pod in the same write, so there is never anything to undo."""
    annotations = {prefix + ALLOCATED: "" for prefix in pod.reservation_affinity.annotated}
    if hold.source and not pod.placeholder_for:
        value = json.dumps(
            {"name": hold.source.name, "uid": hold.source.uid}, separators=(",", ":")
        )
        annotations |= {
            prefix + ALLOCATED: value
            for prefix in (hold.prefix, pod.reservation_affinity.prefix)
            if prefix
        }
    if hold.borrowed_until != NEVER:
        annotations[BORROWED_UNTIL] = timestamp(hold.borrowed_until)
    return annotations


async def _fence(context: WriteContext, pod: Pod, message: str) -> None:
    """Return once no Binding for this version of the pod can land any more."""
    report, since = (
        ScheduledCondition(Reason.ERROR, f"PodBindFailure: {message}"[:1000]),
        time.monotonic(),
    )
    while not _has_moved_on(context, pod):
        try:
            async with context.write_queue.slot():
                if time.monotonic() - since > _LONGEST_REQUEST:
                    await context.ingest.refresh(context.api, pod)
                    return
                await pod_status.write(context, pod, report, lastProbeTime=timestamp(time.time()))
        except ApiError as error:
            log.warning("the outcome of a bind is not known yet", pod=pod.path, error=str(error))
        if not _has_moved_on(context, pod):
            await asyncio.sleep(1)


def _has_moved_on(context: WriteContext, pod: Pod) -> bool:
    latest = context.pod(pod.uid)
    return latest is None or latest.version > pod.version


def _succeeded(context: WriteContext, pod: Pod, hold: Hold) -> None:
    log.debug("bound", pod=pod.path, node=hold.node)
    context.metrics.bound(pod)
    context.event(pod, "Scheduled", f"Successfully assigned {pod.path} to {hold.node}")
    if pod.condition and pod.condition.node not in ("", hold.node):
        context.write_queue.enqueue_status(
            pod.uid, partial(pod_status.clear_nomination, context, pod)
        )
