"""The step for all that reserves: Reservations, their sets, placeholders and operating pods."""

from collections import Counter
from collections.abc import Iterable

from berth.cycle import reservations
from berth.cycle.context import Context
from berth.cycle.decisions import ApplyMember, Unclaim
from berth.model.reservations import Phase, Reservation, ReservationSet, SetStatus
from berth.model.times import NEVER


def run(context: Context, changed: Iterable[str]) -> None:
    ledger, reserved = context.ledger, context.ledger.reserved
    for uid in {
        **dict.fromkeys(changed),
        **dict.fromkeys(context.reservation_alarms.due(context.now)),
    }:
        pod = ledger.pods.by_uid.get(uid)
        if reservation := reserved.current.get(uid):
            reservations.tend(context, uid)
            _disown(context, reservation)
        elif owner := reserved.sets.by_uid.get(uid):
            _tend_set(context, owner)
        elif pod and pod.offer and pod.offer.claimant:
            context.claimed.add(uid)
        elif pod and pod.backs:
            orphaned = pod.backs not in reserved.current and ledger.serves(pod.scheduler)
            if orphaned and pod.deleted is None:
                context.delete(pod)
        else:
            context.reservation_alarms.set(uid, NEVER)
            for dependent in (*reserved.placeholders[uid], *reserved.members[uid]):
                ledger.changes.reserving[dependent] = None


def undo_claims(context: Context) -> None:
    """Free the operating pods that were claimed for a hand-over which is no longer under way."""
    ledger = context.ledger
    for uid in list(context.claimed):
        pod = ledger.pods.by_uid.get(uid)
        if pod is None or not pod.running or pod.offer is None or pod.offer.claimant is None:
            context.claimed.discard(uid)
            continue
        claimant = ledger.task(pod.offer.claimant.uid)
        mine = ledger.serves(claimant.scheduler) if claimant else context.settings.primary
        about_to_try = pod.offer.claimant.uid in context.waitlist.ready.queue_of
        if mine and not about_to_try and uid not in ledger.evictions:
            context.once(pod, Unclaim, Unclaim(pod))


def _disown(context: Context, member: Reservation) -> None:
    ledger = context.ledger
    orphaned = member.member_of and member.member_of.uid not in ledger.reserved.sets.by_uid
    if orphaned and ledger.serves(member.template.scheduler) and not member.terminating:
        context.delete(member)


def _tend_set(context: Context, owner: ReservationSet) -> None:
    reserved = context.ledger.reserved
    if not context.ledger.serves(owner.scheduler) or owner.terminating:
        return
    members = {
        each.name: each for each in map(reserved.current.__getitem__, reserved.members[owner.uid])
    }
    over = context.now >= owner.expires
    context.reservation_alarms.set(owner.uid, NEVER if over else owner.expires)
    if not owner.problem:
        wanted = [f"{owner.name}-{index}" for index in range(owner.replicas)]
        for name in members.keys() - set(wanted):
            if not (spare := members.pop(name)).terminating:
                context.delete(spare)
        for name in wanted:
            current = over or (name in members and members[name].revision == owner.member.name)
            context.once(
                owner, name, None if current else ApplyMember(owner.ref, name, owner.member)
            )
    status = _set_status(owner, list(members.values()), over=over)
    if status != owner.status:
        context.write_status(owner, status)


def _set_status(owner: ReservationSet, members: list[Reservation], *, over: bool) -> SetStatus:
    phases = Counter(each.status.phase for each in members)
    refusals = (each.status.condition("Scheduled") for each in members if not each.status.ended)
    message = owner.problem or next(
        (each.message for each in refusals if each and not each.holds), ""
    )
    phase = next((phase for phase in Phase if phases[phase]), Phase.PENDING)
    if len(members) < owner.replicas:
        phase = Phase.FAILED if over else Phase.PENDING
    placed = phases[Phase.WAITING] + phases[Phase.AVAILABLE]
    return SetStatus(len(members), placed, phases[Phase.AVAILABLE], phase, message)
