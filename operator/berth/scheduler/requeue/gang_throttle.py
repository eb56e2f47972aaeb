"""Spacing out the attempts of a large gang.

An attempt takes time in proportion to the gang, and each member's arrival, bind, volume and victim
is an event that asks for another. Waiting in the same proportion keeps the gang's part of the
scheduler's time constant, whatever its size.
"""

from berth.model.gangs import GangKey
from berth.model.tasks import Task
from berth.scheduler.state.context import Context
from berth.scheduler.state.gang_info import get_gang_info
from berth.scheduler.state.wait_condition import WaitCondition

LARGE = 64
DELAY_PER_MEMBER = 0.002


def throttle(context: Context, task: Task, key: GangKey) -> bool:
    """Park a task whose gang was tried too recently. An elastic member is never held back."""
    ledger, last_attempt = context.ledger, context.gangs.last_attempt
    size = ledger.gangs.members(key).size
    if size < LARGE or get_gang_info(ledger, key).at_minimum:
        return False
    last = last_attempt.get(key, ledger.now)
    until = last + size * DELAY_PER_MEMBER
    if last < ledger.now < until:
        context.park(
            [task], WaitCondition(None, until=until, is_demand=task.uid not in ledger.blocked)
        )
        return True
    last_attempt[key] = ledger.now
    return False
