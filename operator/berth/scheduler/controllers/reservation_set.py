"""A ReservationSet's members and status. They are placed as a gang, so all or none."""

from collections import Counter

from berth.ledger.ledger import Ledger
from berth.model.reservations import Phase, Reservation, ReservationSet, SetStatus
from berth.model.times import NEVER
from berth.scheduler.decisions import ApplySetMember
from berth.scheduler.state.decision_sink import DecisionSink

_NAME_RETRY = 2.0


def reconcile(ledger: Ledger, sink: DecisionSink, owner: ReservationSet) -> float:
    """Returns when to look at it again."""
    reservations = ledger.reservations
    if not ledger.is_responsible_for(owner.scheduler) or owner.terminating:
        return NEVER
    members = {
        each.name: each
        for each in map(reservations.effective.__getitem__, reservations.members[owner.uid])
    }
    names = [f"{owner.name}-{index}" for index in range(owner.replicas)]
    for name in members.keys() - set(names):
        if not (spare := members.pop(name)).terminating:
            sink.delete(spare)
    problem, deadline = owner.problem, owner.expires
    missing = (name for name in names if name not in members)
    if taken := next(
        (n for n in missing if reservations.observed.get_by_key((owner.group, "", n))), ""
    ):
        # Nothing links that Reservation to this set, so its deletion would wake nobody.
        problem = f"A Reservation named {taken} exists, and is not of this set."
        deadline = min(deadline, ledger.now + _NAME_RETRY)
    if not owner.problem:
        for name in names:
            _sync_member(sink, owner, name, members.get(name), ledger.now, creates=not taken)
    status = _status(owner, list(members.values()), problem, over=ledger.now >= owner.expires)
    if status != owner.status:
        sink.write_status(owner, status)
    return deadline if deadline > ledger.now else NEVER


def _sync_member(
    sink: DecisionSink,
    owner: ReservationSet,
    name: str,
    member: Reservation | None,
    now: float,
    *,
    creates: bool,
) -> None:
    """While the set lasts, a member that is missing or has failed is made anew."""
    lasts = now < owner.expires
    if member is None:
        write = lasts and creates
    else:
        write = not member.status.ended and member.revision != owner.member.name
        if lasts and member.status.phase is Phase.FAILED and not member.terminating:
            sink.delete(member)
    sink.emit_once(owner, name, ApplySetMember(owner.ref, name, owner.member) if write else None)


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
