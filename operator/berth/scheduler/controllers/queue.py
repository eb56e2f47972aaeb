"""Each queue's status."""

from berth.ledger.ledger import Ledger
from berth.model.queues import QueueStatus
from berth.model.resources import PODS, Resources
from berth.scheduler.state.context import Context
from berth.scheduler.state.fair_share import Shares

PERIOD = 1.0
"""A busy queue's status changes with every pod, so it is written at most this often."""


def publish(context: Context) -> None:
    accounts = context.ledger.accounts
    for name, queue in accounts.queues.items():
        if queue.uid and context.settings.primary:
            context.write_status(queue, status(context.ledger, context.shares, name))


def status(ledger: Ledger, shares: Shares, name: str) -> QueueStatus:
    accounts = ledger.accounts
    totals = (accounts.now, accounts.pipelined, accounts.pending)
    allocated, pipelined, pending = (_shown(accounts.sum(each, name)) for each in totals)
    problem = accounts.problems.get(name, "")
    return QueueStatus(allocated, pipelined, pending, _shown(shares.of[name]), problem)


def _shown(amounts: Resources) -> Resources:
    return {name: amount for name, amount in amounts.items() if amount and name != PODS}
