"""Evicting, in the order that lets a restart pick up at any point: promise, mark, delete."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from typing import TypeVar

import structlog

from berth.kube.client.api import MERGE_PATCH, STRATEGIC_PATCH, ApiError, Json
from berth.kube.kinds import PODS, path_of
from berth.kube.parse import record as stored
from berth.kube.parse.reservation_annotations import CURRENT_OWNER, PREFIXES
from berth.kube.write import eviction_events, pod_status
from berth.kube.write.context import WriteContext
from berth.model import sentences
from berth.model.pods import Pod
from berth.model.tasks import Task
from berth.model.times import timestamp
from berth.scheduler.decisions import CancelHandOver, Evict, Victim
from berth.scheduler.scheduler import Scheduler

log = structlog.get_logger()

T = TypeVar("T")
Step = Callable[[WriteContext, T], Awaitable[None]]

_TRIES = 5


async def evict(context: WriteContext, decision: Evict) -> None:
    victims = decision.victims
    await context.ingest.synced.wait()
    promised = filter(None, map(context.pod, (*decision.promised, decision.recorded_on)))
    writes = (_persist(context, pod, "status", _write_promise, pod) for pod in promised)
    if error := next(filter(None, await asyncio.gather(*writes)), None):
        _give_up(context, victims, [error] + [None] * (len(victims) - 1))
        return
    # A dry run finds the budget or webhook that would refuse one victim, while all are unharmed.
    dry_run = len(victims) > 1 or victims[0].by_eviction_api
    errors: list[str | None] = [None] * len(victims)
    for step in (_dry_run, _set_disruption_target) if dry_run else (_set_disruption_target,):
        if not any(errors) and _still_promised(context, decision):
            errors = await _all(context, step, victims)
    if any(errors) or not _still_promised(context, decision):
        _give_up(context, victims, errors)
        return
    deleted: list[Victim] = []
    delete = partial(_delete, deleted=deleted)
    await asyncio.gather(*(_delete_together(context, delete, each) for each in _groups(victims)))
    eviction_events.for_owners(context, deleted)


async def cancel_hand_over(context: WriteContext, decision: CancelHandOver) -> None:
    keys = {prefix + CURRENT_OWNER: None for prefix in PREFIXES}
    await _annotate(context, decision.pod, keys)


def _still_promised(context: WriteContext, decision: Evict) -> bool:
    holds = context.ingest.ledger.holds
    return all(uid in holds for uid in decision.promised)


def _groups(victims: Sequence[Victim]) -> Iterable[list[Victim]]:
    """Each victim alone, except that a gang that is left with no running member goes together."""
    groups: dict[object, list[Victim]] = {}
    for victim in victims:
        key = victim.pod.uid if victim.eviction.gang_size == 1 else victim.pod.gang_key
        groups.setdefault(key, []).append(victim)
    return groups.values()


async def _delete_together(
    context: WriteContext, delete: Step[Victim], group: list[Victim]
) -> None:
    """If the first is refused the gang stays whole. A later refusal is tried again by the cycle."""
    first, *rest = sorted(group, key=lambda victim: victim.pod.name)
    (error,) = await _all(context, delete, [first])
    if error:
        _give_up(context, [first, *rest], [error] + [None] * len(rest))
        return
    errors = await _all(context, delete, rest)
    for victim, error in zip(rest, errors, strict=True):
        if error:
            _give_up(context, [victim], [error])


def _give_up(
    context: WriteContext, victims: Sequence[Victim], causes: Sequence[str | None]
) -> None:
    """Only a victim with a cause is left alone for a while; the others may be chosen again."""
    for victim, cause in zip(victims, causes, strict=True):
        message = cause and f"cannot evict pod {victim.pod.path}: {cause}"
        if message:
            log.warning("eviction failed", error=message)
        context.report_result(
            partial(Scheduler.eviction_failed, victim=victim.pod.uid, message=message)
        )


async def _all(
    context: WriteContext, step: Step[Victim], victims: Sequence[Victim]
) -> list[str | None]:
    request = "status" if step is _set_disruption_target else "eviction"
    writes = [_persist(context, each.pod, request, step, each) for each in victims]
    return [await writes[0]] if len(writes) == 1 else await asyncio.gather(*writes)


async def _persist(
    context: WriteContext, pod: Pod, request: str, step: Step[T], argument: T
) -> str | None:
    """Make one write to a pod, with retries. Returns the error, if it fails."""
    for attempt in range(_TRIES):
        await context.ingest.synced.wait()
        try:
            async with context.write_queue.slot(pod, request):
                await step(context, argument)
        except ApiError as error:
            if error.refused or attempt == _TRIES - 1:
                return str(error)
            await asyncio.sleep(0.2 * 2**attempt)
        else:
            break
    return None


async def _write_promise(context: WriteContext, pod: Pod) -> None:
    await pod_status.sync_condition(context, pod.uid)


async def _set_disruption_target(context: WriteContext, victim: Victim) -> None:
    if victim.handed_over and victim.preemptor:
        await _claim(context, victim.pod, victim.preemptor)
        return
    if (pod := context.pod(victim.pod.uid)) is None:
        return
    condition = {
        "type": "DisruptionTarget",
        "status": "True",
        "reason": "PreemptionByScheduler",
        "message": sentences.victim(victim.message, victim.eviction.preemptor),
        "lastTransitionTime": timestamp(time.time()),
    }
    conditions: list[Json] = [condition]
    if victim.recorded:
        conditions.append(stored.encode(pod.record._replace(eviction=victim.eviction), pod, None))
    body = {"metadata": {"uid": pod.uid}, "status": {"conditions": conditions}}

    async def patch() -> None:
        path = f"{path_of(pod)}/status"
        if pod.gang:  # If its deletion fails, the marks tell whether the gang was cut short.
            reply = await context.api.request("PATCH", path, body, content_type=STRATEGIC_PATCH)
            context.ingest.put(PODS, reply)
        else:
            await context.api.send("PATCH", path, body, content_type=STRATEGIC_PATCH)

    await _unless_gone(context, pod, patch())


async def _claim(context: WriteContext, occupant: Pod, owner: Task) -> None:
    while (pod := context.pod(occupant.uid)) and pod.running and not pod.placeholder_for:
        if pod.terms and pod.terms.claimant and pod.terms.claimant.uid == owner.uid:
            return
        if pod.terms is None or pod.terms.claimant or not pod.ready:
            raise ApiError(409, "it is no longer open to a hand-over")
        claimant = {"namespace": owner.namespace, "name": owner.name, "uid": owner.uid}
        await _annotate(context, pod, {pod.terms.prefix + CURRENT_OWNER: json.dumps(claimant)})


async def _annotate(context: WriteContext, pod: Pod, annotations: Json) -> None:
    """Patch this version of the pod. If it is out of date, read the pod again instead."""
    body = {"metadata": {"resourceVersion": str(pod.version), "annotations": annotations}}
    try:
        reply = await context.api.request("PATCH", path_of(pod), body, content_type=MERGE_PATCH)
    except ApiError as error:
        await context.resolve_conflict(pod, error)
    else:
        context.ingest.put(PODS, reply)


async def _dry_run(context: WriteContext, victim: Victim) -> None:
    await _request(context, victim.pod, victim.by_eviction_api, {"dryRun": ["All"]})


async def _delete(context: WriteContext, victim: Victim, deleted: list[Victim]) -> None:
    pod = victim.pod
    if await _request(context, pod, victim.by_eviction_api, {}):
        log.info("evicted", pod=pod.path, reason=victim.message)
        context.metrics.evicted(victim.reason, context.ingest.ledger.queue_of(pod))
        eviction_events.for_victim(context, victim)
        deleted.append(victim)


async def _request(context: WriteContext, pod: Pod, by_eviction_api: bool, options: Json) -> bool:
    options = options | {"preconditions": {"uid": pod.uid}}
    if not by_eviction_api:
        return await _unless_gone(context, pod, context.api.send("DELETE", path_of(pod), options))
    body = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": pod.name},
        "deleteOptions": options,
    }
    return await _unless_gone(
        context, pod, context.api.send("POST", f"{path_of(pod)}/eviction", body)
    )


async def _unless_gone(context: WriteContext, pod: Pod, request: Awaitable[object]) -> bool:
    try:
        await request
    except ApiError as error:
        # A UID that does not match is a conflict to a deletion, and an invalid change to a patch.
        if error.status not in (404, 409, 422) or await context.ingest.refresh(context.api, pod):
            raise
        return False
    return True
