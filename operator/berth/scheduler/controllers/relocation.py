"""Moving Reservations off nodes that their owners cannot use.

Each keeps its room until it has another, since a cordon may be lifted a minute later.
"""

from collections.abc import Iterable

from berth.ledger.transaction import Transaction
from berth.model.tasks import Task
from berth.model.times import NEVER
from berth.scheduler.controllers import reservation as reservation_controller
from berth.scheduler.controllers.reservation_node import reason_to_move
from berth.scheduler.decisions import Event
from berth.scheduler.planning import bookings, planner
from berth.scheduler.planning.admission import is_admissible
from berth.scheduler.planning.job import job_of
from berth.scheduler.planning.unavailable import awaited_by
from berth.scheduler.state.context import Context
from berth.scheduler.state.failures import IsolateErrors
from berth.util.containers import MultiMap

_TRIES_A_SECOND = 20


class Relocation:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._reasons: dict[str, str] = {}
        self._rests_until = -NEVER
        self.due = NEVER

    def run(self, changed: Iterable[str], *, room_changed: bool) -> None:
        """`changed` are the Reservations that have just been reconciled."""
        ledger, effective = self._context.ledger, self._context.ledger.reservations.effective
        for uid in changed:
            known = self._reasons.pop(uid, "")
            if uid in effective and (reason := reason_to_move(ledger, effective[uid])):
                self._reasons[uid] = reason
                self.due = self.due if known else ledger.now
        if room_changed and self._reasons:
            self.due = min(self.due, self._rests_until)
        if self.due > ledger.now:
            return
        self.due, self._rests_until = NEVER, ledger.now + len(self._reasons) // _TRIES_A_SECOND
        # The members of a set go together, so that all of them can leave a rack.
        groups: MultiMap[object, str] = MultiMap()
        for uid in self._reasons:
            groups.add(effective[uid].member_of or uid, uid)
        for uids in groups.members.values():
            with IsolateErrors(self._context, effective[next(iter(uids))]):
                self._move(list(uids))

    def _move(self, uids: list[str]) -> None:
        context, ledger = self._context, self._context.ledger
        before = [ledger.reservations.effective[uid] for uid in uids]
        placed: list[Task] = []
        try:
            for each in before:
                reason = self._reasons[each.uid]
                ledger.assume_status(each.uid, each.status.unplaced(ledger.now, "Moved", reason))
            placed = self._place(uids)
        finally:
            for each in () if placed else before:
                ledger.assume_status(each.uid, each.status)
        for each in before if placed else ():
            context.sink.emit(Event(each, "Moved", self._reasons.pop(each.uid), warning=False))
        for task in placed:
            reservation_controller.placed(context, task)

    def _place(self, uids: list[str]) -> list[Task]:
        context, ledger = self._context, self._context.ledger
        first = ledger.reservations.effective[uids[0]].template
        if not is_admissible(ledger, first) or awaited_by(ledger, first):
            return []
        job = job_of(context, first)
        if not (job.missing and job.is_complete):
            return []
        with Transaction(ledger) as transaction:
            if booked := bookings.booking(ledger, job):
                found = bookings.place(transaction, job, booked)
                members = found if isinstance(found, list) else []
            else:
                plan = planner.on_idle_room(context, transaction, job)
                members = plan.members if plan else []
            if not {each.uid for each in members} >= {*uids}:
                return []
            transaction.commit()
        return members
