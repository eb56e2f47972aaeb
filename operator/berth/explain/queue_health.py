"""For each queue: its longest wait, its starved pods and its broken gangs."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from berth.scheduler.preemption import policy
from berth.scheduler.state.context import Context
from berth.scheduler.state.gang_info import get_gang_info
from berth.scheduler.state.wait_condition import JobShape


@dataclass(slots=True)
class QueueHealth:
    """Of a queue's own pods, without those of the queues below it."""

    oldest_wait: float = 0
    starved_pods: int = 0
    """Those that wait for room that the queue deserves, with no eviction under way or planned."""
    broken_gangs: int = 0
    """Those that have started, and now run below their minimum."""


def by_queue(context: Context, now: float) -> dict[str, QueueHealth]:
    """One pass over the parked pods and the running gangs. Queues with neither are left out."""
    ledger, found = context.ledger, defaultdict[str, QueueHealth](QueueHealth)

    @cache
    def deserves(queue: str, job: JobShape) -> bool:
        reclaim = policy.reclaim_for(context, queue, job)
        return reclaim is not None and reclaim.is_deserved

    for uid, parked in context.queue.unschedulable.items():
        if uid not in ledger.pods.by_uid or parked.queue not in ledger.queues.by_name:
            continue
        health, wait = found[parked.queue], parked.wait.capacity
        health.oldest_wait = max(health.oldest_wait, now - parked.task.created)
        if not (wait and wait.job and parked.wait.is_demand):
            continue
        if (hold := ledger.holds.get(uid)) is None:
            health.starved_pods += wait.is_deserved
        elif not hold.will_evict:  # A hold against starvation. Few jobs have one.
            health.starved_pods += deserves(parked.queue, wait.job)
    for key, state in context.gangs.by_key.items():
        if state.started and state.repairing and (running := get_gang_info(ledger, key).running):
            found[ledger.queue_of(running[0])].broken_gangs += 1
    return dict(found)
