"""Planning a whole job in a transaction."""

from collections.abc import Callable, Mapping

from berth.ledger.transaction import Transaction
from berth.model.holds import Hold
from berth.model.tasks import Task
from berth.scheduler.planning.gang_planner import GangPlanner
from berth.scheduler.planning.job import Job
from berth.scheduler.planning.task_planner import TIERS, Plan, Planner
from berth.scheduler.preemption.policy import Preemptible
from berth.scheduler.state.context import Context


def place_minimum(
    transaction: Transaction, job: Job, place: Callable[[Task], bool]
) -> list[Task] | None:
    """Place members in order until the minimum is reached, or undo it all."""
    savepoint, missing = transaction.savepoint(), job.missing.offer(job.members)
    placed: list[Task] = []
    for task in job.members:
        if missing.wants(task) and place(task):
            placed.append(task)
            missing.count(task)
            if not missing:
                return placed
        else:
            missing.pass_over(task)
    transaction.roll_back(savepoint)
    return None


def plan(
    context: Context, transaction: Transaction, job: Job, promises: Mapping[str, Hold]
) -> Plan | None:
    """`promises` are the holds that the members had. The caller has released them."""
    return _planner(context, transaction, job, promises).plan()


def after_min_runtimes(
    context: Context, transaction: Transaction, job: Job, promises: Mapping[str, Hold]
) -> Plan | None:
    return _planner(context, transaction, job, promises).after_min_runtimes()


def on_idle_room(context: Context, transaction: Transaction, job: Job) -> Plan | None:
    return _planner(context, transaction, job, {}).search(TIERS[:1])


def with_victims(
    context: Context,
    transaction: Transaction,
    job: Job,
    promises: Mapping[str, Hold],
    preemptible: Preemptible,
) -> Plan | None:
    return _planner(context, transaction, job, promises).with_victims(preemptible)


def without_victims(context: Context, transaction: Transaction, job: Job) -> Plan | None:
    return GangPlanner(context, transaction, job, {}).search(TIERS[:-1])


def _planner(
    context: Context, transaction: Transaction, job: Job, promises: Mapping[str, Hold]
) -> Planner:
    return (GangPlanner if job.needs_search else Planner)(context, transaction, job, promises)
