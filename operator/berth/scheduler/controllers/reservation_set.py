"""A ReservationSet's members and status. They are placed as a gang, so all or none."""

from collections import Counter

from berth.model.reservations import Phase, Reservation, ReservationSet, SetStatus
from berth.model.times import NEVER
from berth.scheduler.decisions import ApplySetMember
from berth.scheduler.state.context import Context

_NAME_RETRY = 2.0


def reconcile(context: Context, owner: ReservationSet) -> None:
    reserved = context.ledger.reservations
    if not context.ledger.is_responsible_for(owner.scheduler) or owner.terminating:
        return
    members = {
        each.name: each for each in map(reserved.effective.__getitem__, reserved.members[owner.uid])
    }
    names = [f"{owner.name}-{index}" for index in range(owner.replicas)]
    for name in members.keys() - set(names):
        if not (spare := members.pop(name)).terminating:
            context.delete(spare)
    problem, alarm = owner.problem, owner.expires
    missing = (name for name in names if name not in members)
    if taken := next(
        (n for n in missing if reserved.observed.get_by_key((owner.group, "", n))), ""
    ):
        # Nothing links a stranger to this set, so its going would wake nobody.
        problem = f"A Reservation named {taken} exists, and is not of this set."
        alarm = min(alarm, context.now + _NAME_RETRY)
    if not owner.problem:
        for name in names:
            _sync_member(context, owner, name, members.get(name), creates=not taken)
    context.reservation_alarms.set(owner.uid, alarm if alarm > context.now else NEVER)
    status = _status(owner, list(members.values()), problem, over=context.now >= owner.expires)
    if status != owner.status:
        context.write_status(owner, status)


def _sync_member(
    context: Context, owner: ReservationSet, name: str, member: Reservation | None, *, creates: bool
) -> None:
    """While the set lasts, a member that is missing or has failed is made anew."""
    lasts = context.now < owner.expires
    if member is None:
        write = lasts and creates
    else:
        write = not member.status.ended and member.revision != owner.member.name
        if lasts and member.status.phase is Phase.FAILED and not member.terminating:
            context.delete(member)
    context.emit_once(owner, name, ApplySetMember(owner.ref, name, owner.member) if write else None)


def _status(
    owner: ReservationSet, members: list[Reservation], problem: str, *, over: bool
) -> SetStatus:
    phases = Counter(each.status.phase for each in members)
    refusals = (each.status.condition("Scheduled") for each in members if not each.status.ended)
    message = problem or next((each.message for each in refusals if each and not each.status), "")
    phase = next((phase for phase in Phase if phases[phase]), Phase.PENDING)
    if len(members) < owner.replicas:
        phase = Phase.FAILED if over else Phase.PENDING
    placed = phases[Phase.WAITING] + phases[Phase.AVAILABLE]
    return SetStatus(len(members), placed, phases[Phase.AVAILABLE], phase, message)
