"""A task's entry in the ledger: a charge if it has room, and otherwise what it asks for."""

from berth.ledger import charges
from berth.ledger.aggregates import PendingRequest
from berth.ledger.charges import Charge
from berth.ledger.state import LedgerState
from berth.model.tasks import DEFAULT_QUEUE, UNKNOWN_QUEUE, Task


def entry_of(ledger: LedgerState, task: Task) -> Charge | PendingRequest | None:
    if task.finished:
        return None
    uid, queue, reservations = task.uid, ledger.requested_queue(task), ledger.reservations
    admitted = ledger.queues.admits(queue, task.namespace)
    if ledger.unavailable and ledger.queue_hidden_by(task):
        admitted, queue = False, UNKNOWN_QUEUE
    elif not admitted:
        queue = DEFAULT_QUEUE
    if hold := ledger._holds.get(uid):
        return charges.of_hold(task, hold, queue, reservations.held_within(hold))
    if not task.node:
        asks = admitted and ledger.is_pending_for_us(task)
        asks = asks and not (task.problem or task.is_placeholder)
        return PendingRequest(queue, task.requests) if asks else None
    ours = ledger.is_responsible_for(task.scheduler)
    if pod := ledger.pods._by_uid.get(uid):
        inside = reservations.consumed_by(pod)
        evicted = uid in ledger._preemptor_of
        spared = uid in ledger.eviction_backoff or ledger.undefined_by(pod) is not None
        return charges.of_bound(
            pod, queue, inside, ours=ours, evicted=evicted, spared=spared, now=ledger.now
        )
    # Another scheduler's Reservation has its room whatever Berth makes of it.
    if task.problem and ours:
        return None
    consumers = (ledger._charges[each] for each in reservations.consumers[uid])
    return charges.of_reservation(reservations.effective[uid], queue, consumers)
