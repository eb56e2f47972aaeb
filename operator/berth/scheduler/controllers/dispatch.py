"""The step for all that reserves: Reservations, their sets, placeholders and operating pods."""

from collections.abc import Iterable

from berth.model.reservations import Reservation
from berth.model.times import NEVER
from berth.scheduler.controllers import reservation as reservation_controller
from berth.scheduler.controllers import reservation_set
from berth.scheduler.decisions import Unclaim
from berth.scheduler.state.context import Context
from berth.scheduler.state.failures import Contained


def run(context: Context, changed: Iterable[str]) -> None:
    ledger, reserved = context.ledger, context.ledger.reserved
    for uid in dict.fromkeys((*changed, *context.reservation_alarms.due(context.now))):
        pod = ledger.pods.by_uid.get(uid)
        if reservation := reserved.current.get(uid):
            with Contained(context, reservation):
                reservation_controller.tend(context, uid)
            _disown(context, reservation)
        elif owner := reserved.sets.by_uid.get(uid):
            with Contained(context, owner):
                reservation_set.tend(context, owner)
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
