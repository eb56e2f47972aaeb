"""Each queue's status."""

from berth.ledger.ledger import Ledger
from berth.model.objects import VOLCANO
from berth.model.queues import QueueStatus
from berth.model.resources import PODS, Resources
from berth.scheduler.state.decision_sink import DecisionSink
from berth.scheduler.state.fair_share import FairShares

PERIOD = 1.0
"""A busy queue's status changes with every pod, so it is written at most this often."""


def update_status(ledger: Ledger, shares: FairShares, sink: DecisionSink) -> None:
    settings = ledger.settings
    for name, queue in ledger.queues.by_name.items() if settings.primary else ():
        if not queue.uid or (queue.foreign_status and not settings.replaces_volcano):
            continue
        shown = status(ledger, shares, name)
        if queue.group == VOLCANO:  # Its `allocated` counts the pods too.
            shown = shown._replace(allocated=dict(ledger.queues.sum(ledger.queues.from_idle, name)))
        sink.write_status(queue, shown)


def status(ledger: Ledger, shares: FairShares, name: str) -> QueueStatus:
    queues = ledger.queues
    totals = (queues.from_idle, queues.pipelined, queues.pending)
    allocated, pipelined, pending = (_shown(queues.sum(each, name)) for each in totals)
    problem = queues.problems.get(name, "")
    return QueueStatus(allocated, pipelined, pending, _shown(shares.by_queue[name]), problem)


def _shown(amounts: Resources) -> Resources:
    return {name: amount for name, amount in amounts.items() if amount and name != PODS}
