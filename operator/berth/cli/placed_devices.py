"""Read the devices of a bound pod or a placed Reservation, without listing the cluster."""

from dataclasses import replace

from berth.explain.devices import GivenDevice, given
from berth.explain.tasks import Explanation, Verdict
from berth.kube import kinds
from berth.kube.client.api import ApiError, Client, Json
from berth.kube.parse import claims
from berth.kube.parse.values import EMPTY
from berth.model.objects import Object
from berth.model.reservations import Reservation


async def add(
    api: Client, found: Explanation, value: Object, raw: Json
) -> tuple[Explanation, list[str]]:
    """Returns the explanation with the devices, and notes. `value` was parsed from `raw`."""
    task = found.task
    if found.verdict is not Verdict.PLACED:
        return found, []
    if isinstance(value, Reservation):
        return replace(found, devices=given(task, value.held_devices) or None), []
    names = {ref.claim: ref.entry for ref in task.claim_refs if ref.claim}
    if extended := raw.get("status", EMPTY).get("extendedResourceClaimStatus"):
        names[extended["resourceClaimName"]] = ""
    devices: list[GivenDevice] = []
    for name, entry in names.items():
        try:
            claim = await api.get(kinds.RESOURCE_CLAIMS.path(task.namespace, name))
        except ApiError as error:
            if error.status != 403:
                raise
            return found, ["Its devices are left out, since you may not get resourceclaims."]
        results = claims.claim(claim).results if claim else None
        devices += (GivenDevice(entry, each) for each in results or ())
    return replace(found, devices=tuple(devices) if names else None), []
