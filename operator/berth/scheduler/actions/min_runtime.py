"""Holding room for a job whose victims have yet to reach their minimum run time."""

import math
from collections.abc import Mapping

from berth.ledger.ledger import Ledger
from berth.ledger.transaction import Transaction
from berth.model.holds import Hold, PipelineCause, TaskStatus
from berth.model.pods import Pod
from berth.model.times import NEVER
from berth.scheduler.planning import planner, unschedulable
from berth.scheduler.planning.job import Job
from berth.scheduler.preemption.victims import VictimGroup
from berth.scheduler.state.context import Context
from berth.util.containers import MultiMap


def hold(
    context: Context, transaction: Transaction, job: Job, promises: Mapping[str, Hold]
) -> bool:
    """Nobody is evicted now. The job is tried again when the last of its victims may be."""
    ledger, savepoint = context.ledger, transaction.savepoint()
    if not ledger.preemptible.young.members or type(job.members[0]) is not Pod:
        return False
    if (plan := planner.after_min_runtimes(context, transaction, job, promises)) is None:
        return False
    places = {task.uid: ledger.holds[task.uid].allocation for task in plan.members}
    groups = list(plan.victims)
    transaction.roll_back(savepoint)
    protected = [each for each in groups if each.cost.protected_until]
    if not protected or any(each.source for each in places.values()):
        return False
    last = max(protected, key=lambda each: _free_at(ledger, each))
    start = math.ceil(_free_at(ledger, last))
    on_node: MultiMap[str, str] = MultiMap()
    for group in groups:
        for task in group.tasks:
            on_node.add(task.node or group.node, task.uid)
    for uid, place in places.items():
        allocation = place._replace(borrowed_until=NEVER)
        ahead = Hold(allocation, TaskStatus.PIPELINED, ledger.now, PipelineCause.AHEAD, start)
        transaction.hold(
            uid, ahead._replace(will_evict=True, victims=tuple(sorted(on_node[place.node])))
        )
    transaction.commit()
    note = f" Until then the minRuntime of queue {last.queue} protects the work there."
    unschedulable.park_pipelined(context, job, plan.members, start, note)
    return True


def _free_at(ledger: Ledger, group: VictimGroup) -> float:
    """When it may be evicted, or is expected to end if that is sooner."""
    end = max(ledger.charges[task.uid].end for task in group.tasks)
    return min(group.cost.protected_until, end if end > ledger.now else NEVER)
