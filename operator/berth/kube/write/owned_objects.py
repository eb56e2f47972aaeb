"""Creating and deleting Berth's own objects: placeholders, members of sets, ended Reservations."""

import json
from collections.abc import Callable

from berth.kube.client.api import ApiError, Json
from berth.kube.kinds import PODS, RESERVATIONS, path_of
from berth.kube.parse.templates import gang_placeholder
from berth.kube.wellknown import REVISION
from berth.kube.write.context import WriteContext
from berth.model.pods import Pod
from berth.model.tasks import Task
from berth.scheduler.decisions import (
    ApplySetMember,
    CreateGangPlaceholders,
    CreatePlaceholder,
    Delete,
)


async def create_placeholder(context: WriteContext, decision: CreatePlaceholder) -> None:
    ledger = context.ingest.ledger
    reservation = ledger.reservations.effective.get(decision.reservation.uid)
    if reservation is None or reservation.placeholder is None or reservation.status.ended:
        return
    known = map(ledger.pods.by_uid.__getitem__, ledger.reservations.placeholders[reservation.uid])
    if any(map(reservation.backed_by, known)):
        return  # An earlier try landed after all.
    name, manifest = reservation.placeholder

    def refused(error: ApiError) -> None:
        note = f"Cannot create its placeholder: {error}"
        context.event(reservation, "FailedCreate", note, warning=True)
        context.report_result(lambda each: each.placeholder_refused(reservation.uid, note))

    await _create(context, reservation.template, name, json.loads(manifest), refused)


async def create_gang_placeholders(context: WriteContext, decision: CreateGangPlaceholders) -> None:
    leader, made = decision.leader, set()

    def refused(error: ApiError) -> None:
        note = f"Cannot create a placeholder for a pod that it will bring: {error}"
        context.event(leader, "FailedCreate", note, warning=True)

    while (missing := context.scheduler.missing_placeholder(leader.uid)) and missing[0] not in made:
        name, member = missing
        rules = context.ingest.ledger.node_rules(member)
        await _create(context, leader, name, gang_placeholder(leader, member, rules), refused)
        made.add(name)


async def _create(
    context: WriteContext,
    owner: Task,
    name: str,
    manifest: Json,
    refused: Callable[[ApiError], None],
) -> None:
    settings = context.ingest.ledger.settings
    manifest["metadata"]["name"] = name
    manifest["spec"]["schedulerName"] = owner.scheduler or settings.scheduler_names[0]
    manifest["spec"]["containers"][0]["image"] = settings.reservations.placeholder_image
    try:
        reply = await context.api.request("POST", PODS.path(owner.namespace), manifest)
    except ApiError as error:
        if error.status == 409 and "already exists" in str(error):
            namesake = await _namesake(context, (owner.namespace, name))
            if namesake and namesake.placeholder_for == owner.uid:
                return  # An earlier try landed, and the watch has not shown it yet.
            if namesake is None or namesake.placeholder_for:
                raise  # It has gone since, or is an earlier placeholder that is being removed.
        refused(error)
        raise
    # Were it deleted during a gap in the watch, the cycle would never learn that it had existed.
    context.ingest.put(PODS, reply)


async def _namesake(context: WriteContext, key: tuple[str, str]) -> Pod | None:
    """Read the pod that has the placeholder's name."""
    if raw := await context.api.get(PODS.path(*key)):
        context.ingest.put(PODS, raw)
    return context.ingest.ledger.pods.get_by_key(key)


async def apply_member(context: WriteContext, decision: ApplySetMember) -> None:
    reserved = context.ingest.ledger.reservations
    owner = reserved.sets.by_uid.get(decision.owner.uid)
    if owner is None:
        return
    manifest = json.loads(decision.template.manifest)
    manifest["metadata"]["name"] = decision.name
    manifest["metadata"]["annotations"][REVISION] = decision.template.name
    try:
        namesake = reserved.observed.get_by_key((owner.group, "", decision.name))
        if namesake and namesake.member_of != decision.owner:
            raise ApiError(409, "a Reservation of that name exists, and is not of this set")
        reply = await context.api.request(
            "PATCH",
            RESERVATIONS.path(name=decision.name),
            manifest,
            query={"fieldManager": "berth", "force": "true"},
            content_type="application/apply-patch+yaml",
        )
    except ApiError as error:
        context.event(owner, "FailedCreate", f"Cannot write {decision.name}: {error}", warning=True)
        raise
    context.ingest.put(RESERVATIONS, reply)


async def delete(context: WriteContext, decision: Delete) -> None:
    options = {"preconditions": {"uid": decision.target.uid}}
    try:
        await context.api.send("DELETE", path_of(decision.target), options)
    except ApiError as error:
        if error.status not in (404, 409):
            raise
