"""Hands each Reservation, set and placeholder that changed, or is due, to its controller."""

from collections.abc import Sequence

from berth.ledger.changes import Changes
from berth.ledger.index.node_info import NodeInfo
from berth.model.objects import Object
from berth.model.pods import Pod
from berth.model.reservations import Reservation, ReservationSet
from berth.model.tasks import Task
from berth.model.times import NEVER
from berth.scheduler.controllers import reservation as reservation_controller
from berth.scheduler.controllers import reservation_set
from berth.scheduler.controllers.relocation import Relocation
from berth.scheduler.state.context import Context
from berth.scheduler.state.failures import IsolateErrors
from berth.util.containers import Deadlines


class ReservationDispatcher:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._deadlines: Deadlines[str] = Deadlines()
        self._relocation = Relocation(context)

    @property
    def next_deadline(self) -> float:
        return min(self._deadlines.next, self._relocation.due)

    def run(self, changes: Changes, node_infos: Sequence[NodeInfo]) -> None:
        """`node_infos` are the nodes on which anything changed."""
        ledger, reservations = self._context.ledger, self._context.ledger.reservations
        uids = dict(changes.reservations)
        for uid in changes.reservations.keys() & changes.gone:
            uids |= dict.fromkeys((*reservations.placeholders[uid], *reservations.members[uid]))
        for node_info in node_infos if reservations.effective else ():
            uids |= dict.fromkeys(reservations.on_node[node_info.name])
        uids |= dict.fromkeys(self._deadlines.due(ledger.now))
        for uid in uids:
            self._deadlines.set(uid, self._reconcile(uid, changes.consumers.get(uid, ())))
        self._relocation.run(uids, room_changed=bool(node_infos))

    def _reconcile(self, uid: str, consumers: Sequence[Pod]) -> float:
        """Returns when to look at it again."""
        context, ledger = self._context, self._context.ledger
        reservations, pod = ledger.reservations, ledger.pods.by_uid.get(uid)
        if reservation := reservations.effective.get(uid):
            orphaned = (
                reservation.member_of and reservation.member_of.uid not in reservations.sets.by_uid
            )
            if orphaned:
                self._delete_orphan(reservation, reservation.template)
            with IsolateErrors(context, reservation):
                return reservation_controller.reconcile(context, uid, consumers)
        elif owner := reservations.sets.by_uid.get(uid):
            with IsolateErrors(context, owner):
                return reservation_set.reconcile(ledger, context.sink, owner)
        elif pod and pod.placeholder_for and ledger.task(pod.placeholder_for) is None:
            self._delete_orphan(pod, pod)
        return NEVER

    def _delete_orphan(self, value: Object, task: Task) -> None:
        ledger = self._context.ledger
        if any(model in (Reservation, ReservationSet) for model, _ in ledger.unavailable):
            return  # Its owner may be among what cannot be read.
        if ledger.is_responsible_for(task.scheduler) and not task.terminating:
            self._context.sink.delete(value)
