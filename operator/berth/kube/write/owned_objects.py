"""Creating and deleting Berth's own objects: placeholders, members of sets, ended Reservations."""

import json

from berth.kube.client.api import ApiError
from berth.kube.kinds import PODS, RESERVATIONS, path_of
from berth.kube.wellknown import REVISION
from berth.kube.write.context import Desk
from berth.scheduler.decisions import ApplyMember, CreatePlaceholder, Delete


async def create_placeholder(desk: Desk, decision: CreatePlaceholder) -> None:
    ledger = desk.cache.ledger
    reservation = ledger.reserved.current.get(decision.reservation.uid)
    if reservation is None or reservation.placeholder is None or reservation.status.ended:
        return
    known = map(ledger.pods.by_uid.__getitem__, ledger.reserved.placeholders[reservation.uid])
    if any(map(reservation.backed_by, known)):
        return  # An earlier try landed after all.
    manifest = json.loads(reservation.placeholder.manifest)
    manifest["metadata"]["name"] = reservation.placeholder.name
    scheduler = reservation.template.scheduler or ledger.settings.scheduler_names[0]
    manifest["spec"]["schedulerName"] = scheduler
    manifest["spec"]["containers"][0]["image"] = ledger.settings.reservations.placeholder_image
    try:
        reply = await desk.api.request("POST", PODS.path(reservation.template.namespace), manifest)
    except ApiError as error:
        note = f"Cannot create its placeholder: {error}"
        desk.event(reservation, "FailedCreate", note, warning=True)
        raise
    # Were it deleted during a gap in the watch, the cycle would never learn that it had existed.
    desk.cache.put(PODS, reply)


async def apply_member(desk: Desk, decision: ApplyMember) -> None:
    reserved = desk.cache.ledger.reserved
    owner = reserved.sets.by_uid.get(decision.owner.uid)
    if owner is None:
        return
    manifest = json.loads(decision.blueprint.manifest)
    manifest["metadata"]["name"] = decision.name
    manifest["metadata"]["annotations"][REVISION] = decision.blueprint.name
    try:
        namesake = reserved.observed.named((owner.group, "", decision.name))
        if namesake and namesake.member_of != decision.owner:
            raise ApiError(409, "a Reservation of that name exists, and is not of this set")
        reply = await desk.api.request(
            "PATCH",
            RESERVATIONS.path(name=decision.name),
            manifest,
            query={"fieldManager": "berth", "force": "true"},
            content_type="application/apply-patch+yaml",
        )
    except ApiError as error:
        desk.event(owner, "FailedCreate", f"Cannot write {decision.name}: {error}", warning=True)
        raise
    desk.cache.put(RESERVATIONS, reply)


async def delete(desk: Desk, decision: Delete) -> None:
    options = {"preconditions": {"uid": decision.target.uid}}
    try:
        await desk.api.send("DELETE", path_of(decision.target), options)
    except ApiError as error:
        if error.status not in (404, 409):
            raise
