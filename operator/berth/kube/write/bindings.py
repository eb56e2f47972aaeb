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
from berth.kube.write.context import LONGEST_REQUEST, WriteContext
from berth.kube.write.lane import FlowKey
from berth.model.holds import Hold
from berth.model.pods import Pod
from berth.model.times import NEVER, timestamp
from berth.scheduler.decisions import Bind, DryRunBindings

log = structlog.get_logger()

_TRIES = 4
_PAUSE_SECONDS = 0.2


async def bind(context: WriteContext, decision: Bind) -> None:
    uid, hold = decision.pod.uid, decision.hold
    outcome_unknown: Pod | None = None
    message = "the pod kept changing"
    for attempt in range(_TRIES):
        posted = None
        try:
            async with context.write_queue.slot(decision.pod, "binding"):
                await context.ingest.synced.wait()
                pod, recorded = _to_be_bound(context, uid, hold), True
                if (
                    pod
                    and (
                        terms := pod.record_for_binding(hold, context.scheduler.expected_room(pod))
                    )
                    is not None
                ):
                    recorded = await pod_status.write_record(context, pod, terms)
                    pod = _to_be_bound(context, uid, hold)
                if pod is None:
                    break
                if obstacle := context.scheduler.bind_obstacle(uid):
                    message = obstacle
                    break
                posted = pod
                if recorded and await _post(context, pod, hold):
                    return _succeeded(context, pod, hold)
        except ApiError as error:
            message = str(error)
            if error.refused:
                break
            outcome_unknown = posted or outcome_unknown
            await asyncio.sleep(_PAUSE_SECONDS * 2**attempt)
    message = _failure(hold.node, message)
    if outcome_unknown:
        await _fence(context, outcome_unknown, message)
    if context.scheduler.is_current_hold(uid, hold):
        log.warning("bind failed", pod=decision.pod.path, error=message)
        context.metrics.bind_failed()
        context.report_result(lambda scheduler: scheduler.bind_failed(uid, hold, message))
    elif outcome_unknown and (pod := context.pod(uid)) and pod.node == hold.node:
        _succeeded(context, outcome_unknown, hold)
    return None


async def dry_run(context: WriteContext, decision: DryRunBindings) -> None:
    """The API server runs each Binding through admission, and stores nothing."""
    errors = {}

    async def post(pod: Pod, node: str) -> None:
        await context.ingest.synced.wait()
        try:
            async with context.write_queue.slot(pod, "binding"):
                path, body = f"{path_of(pod)}/binding", _binding(pod, node)
                await context.api.send("POST", path, body, query={"dryRun": "All"})
        except ApiError as error:
            errors[pod.uid] = _failure(node, error)

    await asyncio.gather(*(post(pod, node) for pod, node in decision.placements))
    context.metrics.bind_dry_run(passed=not errors)
    context.report_result(lambda scheduler: scheduler.dry_run_finished(decision, errors))


def _to_be_bound(context: WriteContext, uid: str, hold: Hold) -> Pod | None:
    return context.pod(uid) if context.scheduler.is_current_hold(uid, hold) else None


def _failure(node: str, cause: object) -> str:
    return f"binding to node {node} failed: {cause}"


def _binding(pod: Pod, node: str) -> Json:
    return {
        "metadata": {"name": pod.name, "uid": pod.uid},
        "target": {"kind": "Node", "name": node},
    }


async def _post(context: WriteContext, pod: Pod, hold: Hold) -> bool:
    """False if the pod had changed, which the ledger then knows."""
    body = _binding(pod, hold.node)
    body["metadata"]["resourceVersion"] = str(pod.version)
    if annotations := _annotations(pod, hold):
        body["metadata"]["annotations"] = annotations
    try:
        await context.api.send("POST", f"{path_of(pod)}/binding", body)
    except ApiError as error:
        await context.resolve_conflict(pod, error)
        return False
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
            for prefix in (hold.allocation.prefix, pod.reservation_affinity.prefix)
            if prefix
        }
    if hold.allocation.borrowed_until != NEVER:
        annotations[BORROWED_UNTIL] = timestamp(hold.allocation.borrowed_until)
    return annotations


async def _fence(context: WriteContext, pod: Pod, message: str) -> None:
    """Return once no Binding for this version of the pod can land any more."""
    status = context.scheduler.status_after_failed_bind(pod, message)
    since = time.monotonic()
    while not context.has_moved_on(pod):
        try:
            async with context.write_queue.slot(pod, "status"):
                if time.monotonic() - since > LONGEST_REQUEST:
                    await context.ingest.refresh(context.api, pod)
                    return
                await pod_status.write(context, pod, status, lastProbeTime=timestamp(time.time()))
        except ApiError as error:
            log.warning("the outcome of a bind is not known yet", pod=pod.path, error=str(error))
        if not context.has_moved_on(pod):
            await asyncio.sleep(1)


def _succeeded(context: WriteContext, pod: Pod, hold: Hold) -> None:
    log.debug("bound", pod=pod.path, node=hold.node)
    context.metrics.bound(pod, context.ingest.ledger.queue_of(pod))
    context.event(pod, "Scheduled", f"Successfully assigned {pod.path} to {hold.node}")
    if pod.condition and pod.condition.node not in ("", hold.node):
        context.write_queue.enqueue_status(
            FlowKey(pod.namespace, "status"),
            (pod.uid, "nomination"),
            partial(pod_status.clear_nomination, context, pod),
        )
