"""Asking for a pod's volumes: a claimRef on each chosen volume, a selected node on other claims."""

from berth.cycle.decisions import BindVolumes
from berth.kube.api import ApiError, Json
from berth.kube.kinds import CLAIMS, VOLUMES
from berth.kube.parse import storage
from berth.kube.write.desk import Desk
from berth.ledger.holds import VolumeChoice


class _ChangedError(Exception):
    pass


async def bind(desk: Desk, decision: BindVolumes) -> None:
    uid, hold, cause = decision.pod.uid, decision.hold, ""
    for choice in sorted(hold.volumes, key=lambda choice: not choice.volume):
        await desk.cache.fresh.wait()
        try:
            async with desk.outbox.slot():
                if not desk.scheduler.holds(uid, hold):
                    return
                await _write(desk, choice, hold.node)
        except (ApiError, _ChangedError) as error:
            cause = f'persistentvolumeclaim "{choice.claim.name}": {error}'
            break
    desk.answer(lambda scheduler: scheduler.volumes_written(uid, hold, cause))


async def _write(desk: Desk, choice: VolumeChoice, node: str) -> None:
    # A claimRef to a claim that is gone has the volume reclaimed, so both are read afresh.
    raw = await desk.cache.fetch(desk.api, CLAIMS, *choice.claim[:3])
    if raw is None or (claim := storage.claim(raw)).terminating:
        raise _ChangedError("it was deleted")
    if claim.volume:
        return
    if choice.volume:
        if claim.selected_node:
            raise _ChangedError(f"it is being provisioned for {claim.selected_node}")
        await _claim_volume(desk, choice.volume, raw)
    elif not claim.selected_node:
        raw["metadata"].setdefault("annotations", {})[storage.SELECTED_NODE] = node
        path = CLAIMS.path(claim.namespace, claim.name)
        desk.cache.put(CLAIMS, await desk.api.request("PUT", path, raw))


async def _claim_volume(desk: Desk, name: str, raw_claim: Json) -> None:
    claim, planned = storage.claim(raw_claim), desk.cache.ledger.storage.volumes.named(name)
    raw = planned and await desk.cache.refresh(desk.api, planned)
    if not raw:
        raise _ChangedError(f'its volume "{name}" was deleted')
    volume = storage.volume(raw)
    if volume.claim == claim.ref:
        return
    if not volume.names(claim) and (volume.claim or not volume.available or volume.terminating):
        raise _ChangedError(f'its volume "{name}" is no longer available')
    if volume.claim is None:
        annotations = raw["metadata"].setdefault("annotations", {})
        annotations["pv.kubernetes.io/bound-by-controller"] = "yes"
    metadata = raw_claim["metadata"]
    reference = {key: metadata[key] for key in ("namespace", "name", "uid", "resourceVersion")}
    raw["spec"]["claimRef"] = {"apiVersion": "v1", "kind": CLAIMS.name, **reference}
    desk.cache.put(VOLUMES, await desk.api.request("PUT", VOLUMES.path(name=name), raw))
