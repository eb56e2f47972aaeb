"""The step for all that reserves: Reservations, their sets, placeholders and operating pods."""

from collections.abc import Iterable

from berth.model.reservations import Reservation
from berth.model.times import NEVER
from berth.scheduler.controllers import reservation as reservation_controller
from berth.scheduler.controllers import reservation_set
from berth.scheduler.decisions import CancelHandOver
from berth.scheduler.state.context import Context
from berth.scheduler.state.failures import IsolateErrors


def run(context: Context, changed: Iterable[str]) -> None:
    ledger, reserved = context.ledger, context.ledger.reservations
    for uid in dict.fromkeys((*changed, *context.reservation_alarms.due(context.now))):
        pod = ledger.pods.by_uid.get(uid)
        if reservation := reserved.effective.get(uid):
            with IsolateErrors(context, reservation):
                reservation_controller.reconcile(context, uid)
            _delete_if_orphaned(context, reservation)
        elif owner := reserved.sets.by_uid.get(uid):
            with IsolateErrors(context, owner):
                reservation_set.reconcile(context, owner)
        elif pod and pod.terms and pod.terms.claimant:
            context.claimed.add(uid)
        elif pod and pod.placeholder_for:
            orphaned = pod.placeholder_for not in reserved.effective and ledger.is_responsible_for(
                pod.scheduler
            )
            if orphaned and pod.deleted is None:
                context.delete(pod)
        else:
            context.reservation_alarms.set(uid, NEVER)
            for dependent in (*reserved.placeholders[uid], *reserved.members[uid]):
                ledger.changes.reservations[dependent] = None


def cancel_stale_hand_overs(context: Context) -> None:
    """Free the operating pods that were claimed for a hand-over which is no longer under way."""
    ledger = context.ledger
    for uid in list(context.claimed):
        pod = ledger.pods.by_uid.get(uid)
        if pod is None or not pod.running or pod.terms is None or pod.terms.claimant is None:
            context.claimed.discard(uid)
            continue
        claimant = ledger.task(pod.terms.claimant.uid)
        mine = (
            ledger.is_responsible_for(claimant.scheduler) if claimant else context.settings.primary
        )
        about_to_try = pod.terms.claimant.uid in context.scheduling_queue.active.queue_of
        if mine and not about_to_try and uid not in ledger.preemptor_of:
            context.emit_once(pod, CancelHandOver, CancelHandOver(pod))


def _delete_if_orphaned(context: Context, member: Reservation) -> None:
    ledger = context.ledger
    orphaned = member.member_of and member.member_of.uid not in ledger.reservations.sets.by_uid
    if orphaned and ledger.is_responsible_for(member.template.scheduler) and not member.terminating:
        context.delete(member)
