"""Evicting, in the order that lets a restart pick up at any point: promise, mark, delete."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from functools import partial

import structlog

from berth.cycle.decisions import Evict, Unclaim, Victim
from berth.kube.api import MERGE_PATCH, STRATEGIC_PATCH, ApiError, Json
from berth.kube.kinds import PODS, path_of
from berth.kube.parse.offers import CURRENT_OWNER, PREFIXES
from berth.kube.write import conditions
from berth.kube.write.desk import Desk
from berth.model.pods import Pod
from berth.model.times import timestamp

log = structlog.get_logger()

_TRIES = 5


async def evict(desk: Desk, decision: Evict) -> None:
    victims = decision.victims
    await desk.cache.fresh.wait()
    errors = await _all(
        desk, [partial(conditions.announce, desk, uid) for uid in decision.promised]
    )
    if not any(errors) and _still_promised(desk, decision):
        errors = await _all(desk, [partial(_mark, desk, victim) for victim in victims])
    if any(errors) or not _still_promised(desk, decision):
        cause = next(filter(None, errors), None)
        for victim in victims:
            _give_up(desk, victim, cause)
        return
    # From the first deletion on there is no way back: half a gang is of use to nobody.
    errors = await _all(desk, [partial(_delete, desk, victim) for victim in victims])
    for victim, error in zip(victims, errors, strict=True):
        if error and victim.pod.uid in desk.cache.ledger.evictions:
            _give_up(desk, victim, error)


async def unclaim(desk: Desk, decision: Unclaim) -> None:
    keys = {prefix + CURRENT_OWNER: None for prefix in PREFIXES}
    await _annotate(desk, decision.pod, keys)


def _still_promised(desk: Desk, decision: Evict) -> bool:
    holds = desk.cache.ledger.holds
    return all(uid in holds for uid in decision.promised)


def _give_up(desk: Desk, victim: Victim, cause: str | None) -> None:
    message = cause and f"cannot evict pod {victim.pod.path}: {cause}"
    if message:
        log.warning("eviction failed", error=message)
    desk.answer(lambda scheduler: scheduler.eviction_failed(victim.pod.uid, message))


async def _all(desk: Desk, writes: list[Callable[[], Awaitable[None]]]) -> list[str | None]:
    async def persist(write: Callable[[], Awaitable[None]]) -> str | None:
        for attempt in range(_TRIES):
            await desk.cache.fresh.wait()
            try:
                async with desk.outbox.slot():
                    await write()
            except ApiError as error:
                if error.refused or attempt == _TRIES - 1:
                    return str(error)
                await asyncio.sleep(0.2 * 2**attempt)
            else:
                break
        return None

    return (
        [await persist(writes[0])]
        if len(writes) == 1
        else await asyncio.gather(*map(persist, writes))
    )


async def _mark(desk: Desk, victim: Victim) -> None:
    if victim.handed_over and victim.beneficiary:
        await _claim(desk, victim.pod, victim.beneficiary)
        return
    for_whom = (victim.beneficiary or victim.pod).uid
    condition = {
        "type": "DisruptionTarget",
        "status": "True",
        "reason": "PreemptionByScheduler",
        "message": f"berth: {victim.message} (for {for_whom})",
        "lastTransitionTime": timestamp(time.time()),
    }
    body = {"metadata": {"uid": victim.pod.uid}, "status": {"conditions": [condition]}}
    path = f"{path_of(victim.pod)}/status"
    await _unless_gone(
        desk, victim.pod, desk.api.send("PATCH", path, body, content_type=STRATEGIC_PATCH)
    )


async def _claim(desk: Desk, giver: Pod, owner: Pod) -> None:
    while (pod := desk.pod(giver.uid)) and pod.running and not pod.backs:
        if pod.offer and pod.offer.claimant and pod.offer.claimant.uid == owner.uid:
            return
        if pod.offer is None or pod.offer.claimant or not pod.ready:
            raise ApiError(409, "it is no longer open to a hand-over")
        claimant = {"namespace": owner.namespace, "name": owner.name, "uid": owner.uid}
        await _annotate(desk, pod, {pod.offer.prefix + CURRENT_OWNER: json.dumps(claimant)})


async def _annotate(desk: Desk, pod: Pod, annotations: Json) -> None:
    """On this very version of the pod. Either way the ledger then has a later one."""
    body = {"metadata": {"resourceVersion": str(pod.version), "annotations": annotations}}
    try:
        reply = await desk.api.request("PATCH", path_of(pod), body, content_type=MERGE_PATCH)
    except ApiError as error:
        if error.status not in (404, 409):
            raise
        await desk.cache.refresh(desk.api, pod)
    else:
        desk.cache.put(PODS, reply)


async def _delete(desk: Desk, victim: Victim) -> None:
    pod, options = victim.pod, {"preconditions": {"uid": victim.pod.uid}}
    strict = desk.cache.ledger.settings.preemption.disruption_budgets == "strict"
    if strict and victim.reason == "Preempted":
        # The API server keeps the budget even if Berth's copy of it is behind.
        body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name}}
        request = desk.api.send(
            "POST", f"{path_of(pod)}/eviction", body | {"deleteOptions": options}
        )
    else:
        request = desk.api.send("DELETE", path_of(pod), options)
    if await _unless_gone(desk, pod, request):
        log.info("evicted", pod=pod.path, reason=victim.message)
        desk.observer.evicted(victim.reason)
        desk.event(pod, victim.reason, victim.message)


async def _unless_gone(desk: Desk, pod: Pod, request: Awaitable[bytes]) -> bool:
    try:
        await request
    except ApiError as error:
        # A UID that does not match is a conflict to a deletion, and an invalid change to a patch.
        if error.status not in (404, 409, 422) or await desk.cache.refresh(desk.api, pod):
            raise
        return False
    return True
