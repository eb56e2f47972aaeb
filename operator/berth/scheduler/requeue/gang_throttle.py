"""Spacing out the attempts of a large gang.

An attempt takes time in proportion to the gang, and each member's arrival, bind, volume and victim
is an event that asks for another. Resting in the same proportion keeps the gang's part of the
scheduler's time constant, whatever its size.
"""

from berth.model.pods import Pod
from berth.scheduler.state.context import Context
from berth.scheduler.state.gang_info import get_gang_info
from berth.scheduler.state.scheduling_queue import WaitCondition

LARGE = 64
DELAY_PER_MEMBER = 0.002


def throttle(context: Context, pod: Pod) -> bool:
    """Park a task whose gang is resting. An elastic member is placed alone, so it never waits."""
    key, ledger = pod.gang_key, context.ledger
    if key is None:
        return False
    if key in ledger.pod_groups_named:
        ledger.changes.gangs.add(key)  # Its status quotes what the attempt finds.
    size = len(ledger.members.members.get(key, ()))
    if size < LARGE or get_gang_info(ledger, key).at_minimum:
        return False
    last = context.attempted.get(key, context.now)
    until = last + size * DELAY_PER_MEMBER
    if last < context.now < until:
        context.park([pod], WaitCondition(None, until=until))
        return True
    context.attempted[key] = context.now
    return False
