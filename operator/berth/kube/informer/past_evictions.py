"""Read back the events of evictions, for as long as the API server keeps them."""

from typing import NamedTuple

from berth.kube.client.api import Client, Json
from berth.kube.parse.reservation_annotations import reference
from berth.kube.parse.values import instant
from berth.model.objects import ObjectRef

_REASONS = (
    *("Preempted", "HandedOver", "EvictedWithGang", "GangRolledBack", "GangRestarted"),
    *("Maintenance", "Moved"),
)


class PastEviction(NamedTuple):
    about: ObjectRef
    """The victim, or its owner."""
    at: float
    reason: str
    message: str
    beneficiary: ObjectRef | None


async def find(api: Client, namespace: str, name: str) -> list[PastEviction]:
    """Those about objects of this name and of any kind, the latest first."""
    query = {"fieldSelector": f"involvedObject.name={name}"}
    events = await api.items(f"/api/v1/namespaces/{namespace}/events", query)
    found = (_parse(each) for each in events if each.get("reason") in _REASONS)
    # A pod that was preempted before it was bound has only lost its room.
    evictions = (each for each in found if not each.message.endswith(" before it was bound"))
    return sorted(evictions, key=lambda each: -each.at)


def _parse(raw: Json) -> PastEviction:
    return PastEviction(
        reference(raw["involvedObject"]),
        instant(raw.get("eventTime") or raw["metadata"]["creationTimestamp"]),
        raw["reason"],
        raw.get("message", ""),
        reference(raw["related"]) if raw.get("related") else None,
    )
