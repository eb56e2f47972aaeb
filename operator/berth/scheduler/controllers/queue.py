"""Each queue's status."""

from berth.ledger.ledger import Ledger
from berth.model.queues import QueueStatus
from berth.model.resources import PODS, Resources
from berth.scheduler.state.decision_sink import DecisionSink
from berth.scheduler.state.fair_share import FairShares

PERIOD = 1.0
"""A busy queue's status changes with every pod, so it is written at most this often."""


def update_status(ledger: Ledger, shares: FairShares, sink: DecisionSink) -> None:
    for name, queue in ledger.queues.by_name.items():
        if queue.uid and ledger.settings.primary:
            sink.write_status(queue, status(ledger, shares, name))


def status(ledger: Ledger, shares: FairShares, name: str) -> QueueStatus:
    queues = ledger.queues
    totals = (queues.from_idle, queues.pipelined, queues.pending)
    allocated, pipelined, pending = (_shown(queues.sum(each, name)) for each in totals)
    problem = queues.problems.get(name, "")
    return QueueStatus(allocated, pipelined, pending, _shown(shares.by_queue[name]), problem)


def _shown(amounts: Resources) -> Resources:
    return {name: amount for name, amount in amounts.items() if amount and name != PODS}
