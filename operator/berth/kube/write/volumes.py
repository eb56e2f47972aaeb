"""Asking for a pod's volumes: a claimRef on each chosen volume, a selected node on other claims."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from berth.kube.client.api import ApiError, Json
from berth.kube.kinds import CLAIMS, VOLUMES
from berth.kube.parse import storage
from berth.kube.write import pod_status
from berth.kube.write.context import CONFLICT_SECONDS, WriteContext
from berth.model.holds import VolumeChoice
from berth.model.pods import Pod
from berth.model.storage import PVC
from berth.scheduler.decisions import BindVolumes

_TRIES = 3


class _ChangedError(Exception):
    pass


async def bind(context: WriteContext, decision: BindVolumes) -> None:
    uid, hold, cause = decision.pod.uid, decision.hold, ""
    wanted = partial(context.scheduler.is_current_hold, uid, hold)
    await _record_hold(context, decision.pod)
    # Existing volumes first: another pod may take those, and provisioning cannot be taken back.
    for choice in sorted(hold.allocation.volumes, key=lambda choice: not choice.volume):
        try:
            await _write_with_retries(context, decision.pod, choice, wanted)
        except (ApiError, _ChangedError) as error:
            cause = f'persistentvolumeclaim "{choice.claim.name}": {error}'
            break
    context.report_result(lambda scheduler: scheduler.volumes_written(uid, hold, cause))


async def _record_hold(context: WriteContext, pod: Pod) -> None:
    """Write the hold down, so that a restart knows the node. A queued write retries a failure."""
    await context.ingest.synced.wait()
    with suppress(ApiError):
        async with context.write_queue.slot(pod, "status"):
            await pod_status.sync_condition(context, pod.uid)


async def _write_with_retries(
    context: WriteContext, pod: Pod, choice: VolumeChoice, wanted: Callable[[], bool]
) -> None:
    """A conflict is no failure: the members of a gang ask for a shared claim at the same time."""
    for tries_left in reversed(range(_TRIES)):
        await context.ingest.synced.wait()
        try:
            async with context.write_queue.slot(pod, "volume"):
                if wanted():
                    await _write(context, choice, wanted)
                return
        except ApiError as error:
            if error.status != 409 or not tries_left:
                raise
        await asyncio.sleep(CONFLICT_SECONDS)


async def _write(context: WriteContext, choice: VolumeChoice, wanted: Callable[[], bool]) -> None:
    """Both objects are read afresh, the claim last: a claimRef to one that is gone has the volume
    reclaimed. Each write carries the version that was read.
    """
    planned = context.ingest.ledger.storage.volumes.get_by_key(choice.volume)
    raw_volume = await context.ingest.refresh(context.api, planned) if planned else None
    raw = await context.ingest.fetch(context.api, CLAIMS, *choice.claim[:3])
    if raw is None or (claim := storage.claim(raw)).terminating:
        raise _ChangedError("it was deleted")
    if claim.volume or not wanted():
        return
    if choice.volume:
        if claim.selected_node:
            raise _ChangedError(f"it is being provisioned for {claim.selected_node}")
        if raw_volume is None:
            raise _ChangedError(f'its volume "{choice.volume}" was deleted')
        await _claim_volume(context, raw_volume, claim)
    elif not claim.selected_node:
        raw["metadata"].setdefault("annotations", {})[storage.SELECTED_NODE] = choice.node
        path = CLAIMS.path(claim.namespace, claim.name)
        context.ingest.put(CLAIMS, await context.api.request("PUT", path, raw))


async def _claim_volume(context: WriteContext, raw: Json, claim: PVC) -> None:
    volume = storage.volume(raw)
    if volume.claim == claim.ref:
        return
    free = volume.names(claim) or (volume.claim is None and volume.available)
    if not (free and volume.suits(claim)):
        raise _ChangedError(f'its volume "{volume.name}" is no longer available')
    if volume.claim is None:
        annotations = raw["metadata"].setdefault("annotations", {})
        annotations["pv.kubernetes.io/bound-by-controller"] = "yes"
    raw["spec"]["claimRef"] = {
        "apiVersion": CLAIMS.api_version,
        "kind": CLAIMS.name,
        "namespace": claim.namespace,
        "name": claim.name,
        "uid": claim.uid,
        "resourceVersion": str(claim.version),
    }
    context.ingest.put(
        VOLUMES, await context.api.request("PUT", VOLUMES.path(name=volume.name), raw)
    )
