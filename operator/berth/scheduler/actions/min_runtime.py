"""Holding room for a job whose victims have yet to reach their minimum run time."""

import math
from collections.abc import Mapping

from berth.ledger.ledger import Ledger
from berth.ledger.transaction import Transaction, excluding
from berth.model.holds import Hold, PipelineCause, TaskStatus
from berth.model.times import NEVER
from berth.scheduler.planning import planner, unschedulable
from berth.scheduler.planning.job import Job
from berth.scheduler.preemption.victims import VictimGroup
from berth.scheduler.state.context import Context


def hold(
    context: Context, transaction: Transaction, job: Job, promises: Mapping[str, Hold]
) -> bool:
    """Nobody is evicted now. The job is tried again when the last of its victims may be."""
    ledger, savepoint = context.ledger, transaction.savepoint()
    if not ledger.preemptible.young.members or job.is_expected:
        return False
    with excluding(ledger, holders_behind(ledger, job, promises)):
        plan = planner.after_min_runtimes(context, transaction, job, promises)
        places = (
            {task.uid: ledger.holds[task.uid].allocation for task in plan.members} if plan else {}
        )
        transaction.roll_back(savepoint)
    protected = [each for each in plan.victims if each.cost.protected_until] if plan else []
    if not (plan and protected) or any(each.source for each in places.values()):
        return False
    last = max(protected, key=lambda each: _free_at(ledger, each))
    start = math.ceil(_free_at(ledger, last))
    for uid, place in places.items():
        allocation = place._replace(borrowed_until=NEVER)
        ahead = Hold(allocation, TaskStatus.PIPELINED, ledger.now, PipelineCause.AHEAD, start)
        transaction.hold(uid, ahead._replace(will_evict=True))
    transaction.commit()
    note = f" Until then the minRuntime of queue {last.queue} protects the work there."
    unschedulable.park_pipelined(context, job, plan.members, start, note)
    return True


def holders_behind(ledger: Ledger, job: Job, promises: Mapping[str, Hold]) -> list[str]:
    """The later holders on the job's nodes. They will evict for themselves, so it need not."""
    if not (ahead := [each for each in promises.values() if each.will_evict]):
        return []
    turn = ahead[0].start, job.members[0].created, job.members[0].uid
    node_infos = filter(None, map(ledger.nodes.live, {each.node for each in ahead}))
    return [
        uid
        for node_info in node_infos
        for uid, charge in node_info.held_ahead.items()
        if uid in ledger.holds
        and ledger.holds[uid].will_evict
        and (charge.start, charge.task.created, uid) > turn
    ]


def _free_at(ledger: Ledger, group: VictimGroup) -> float:
    """When it may be evicted, or is expected to end if that is sooner."""
    end = max(ledger.charges[task.uid].end for task in group.tasks)
    return min(group.cost.protected_until, end if end > ledger.now else NEVER)
