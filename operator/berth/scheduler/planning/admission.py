"""What keeps a job waiting however much room there is. It is checked before any node is tried."""

from typing import NamedTuple

from berth.ledger.events import ClusterEvent
from berth.ledger.index.gang_members import MemberState
from berth.ledger.ledger import Ledger
from berth.ledger.transaction import release
from berth.model.gangs import LARGEST_GANG, Gang
from berth.model.holds import PipelineCause
from berth.model.pods import Pod
from berth.model.record import FailedStep
from berth.model.tasks import Reason, ScheduledCondition, Task
from berth.model.times import NEVER, timestamp
from berth.placement.devices.filter import may_have_problem
from berth.placement.filter import PodFilter
from berth.placement.volumes import pvcs
from berth.scheduler.planning import unavailable
from berth.scheduler.planning.job import Job
from berth.scheduler.planning.reservation_match import matching_reservations
from berth.scheduler.quota import budget
from berth.scheduler.quota.budget import SpentBudget
from berth.scheduler.state.context import Context
from berth.scheduler.state.gang_info import GangInfo
from berth.scheduler.state.wait_condition import CapacityInterest, CapacityWait, WaitCondition

_MOST_COUNTED = 16


def pre_enqueue(context: Context, job: Job) -> WaitCondition | None:
    """Say what holds the job up, if anything.

    Gang members that cannot go anywhere lose their holds, are parked and are taken out of the job.
    """
    if (wait := _pre_enqueue(context, job)) or not (spent := spent_budget(context, job)):
        return wait
    # The queue is charged for its Reservations anyway, so their owners may use them.
    if not any(matching_reservations(context.ledger, task) for task in job.members):
        return budget_wait(job, spent)
    job.reserved_only = spent.resource
    return None


def budget_wait(job: Job, spent: SpentBudget) -> WaitCondition:
    # Only a task that waits for capacity is woken by a Reservation that it owns.
    capacity = CapacityWait(CapacityInterest.NEW_NODES, alike=spent.condition)
    return WaitCondition(spent.condition, job.wake_events, spent.renews, capacity)


def _pre_enqueue(context: Context, job: Job) -> WaitCondition | None:
    ledger = context.ledger
    if not job.is_all_or_nothing:
        return _pre_filter(ledger, job, job.members[0])
    blocked = {task.uid: wait for task in job.members if (wait := _pre_filter(ledger, job, task))}
    culprit = next((task for task in job.members if task.uid in blocked), None)
    if culprit:
        release(ledger, blocked)
        for task in job.members:
            if task.uid in blocked:
                context.park([task], blocked[task.uid])
    job.members = [task for task in job.members if task.uid not in blocked]
    assert job.gang_info is not None
    name, gang = job.gang_info.name, job.gang
    if gang is None:
        return job.wait(Reason.GANG, f"The group {name} does not exist yet.")
    if problem := gang_problem(gang):
        return job.wait(Reason.INVALID, f"Gang {name}: {problem}.")
    if len(queues := {ledger.queue_of(task) for task in job.members}) > 1:
        some = " and ".join(sorted(queues)[:2])
        return job.wait(Reason.INVALID, f"Gang {name}: its members are in several queues, {some}.")
    if not job.missing:
        wait = job.wait(Reason.GANG, f"Gang {name} is binding its minimum first.")
        return wait._replace(is_demand=True)
    if not job.is_complete:
        if culprit and (condition := blocked[culprit.uid].condition):
            message = f"Gang {name} waits for its member {culprit.name}: {condition.message}"
            return job.wait(Reason.GANG, message, *blocked[culprit.uid].wake_events)
        return job.wait(Reason.GANG, _too_few(job.gang_info, job))
    return None


def gang_problem(gang: Gang) -> str:
    if gang.minimum > LARGEST_GANG:
        return f"its minimum of {gang.minimum} is above the limit of {LARGEST_GANG}"
    if not gang.uid and gang.minimum < 1:
        return "no member states its minimum, as with the annotation berth.dev/gang-min"
    return gang.problem


def queue_problem(ledger: Ledger, name: str, namespace: str) -> ScheduledCondition | None:
    queues = ledger.queues
    if name not in queues.by_name:
        return ScheduledCondition(Reason.NO_QUEUE, f"Queue {name} does not exist.")
    if problem := queues.problems.get(name):
        return ScheduledCondition(Reason.QUEUE_CLOSED, f"Queue {name} is not usable: {problem}.")
    for each in queues.ancestors[name]:
        queue = queues.by_name[each]
        if queue.closed:
            return ScheduledCondition(Reason.QUEUE_CLOSED, f"Queue {queue.name} is closed.")
        if not queue.admits(namespace):
            message = f"Queue {queue.name} does not list the namespace {namespace}."
            return ScheduledCondition(Reason.QUEUE_CLOSED, message)
    return None


def spent_budget(context: Context, job: Job) -> SpentBudget | None:
    """A budget stops new work. A gang that runs is repaired, and a promise is kept."""
    ledger, queue = context.ledger, context.ledger.queue_of(job.members[0])
    if not budget.applies(ledger, queue) or job.members[0].is_placeholder:
        return None
    if job.gang_info and job.gang_info.has_placed and (job.is_expected or not job.elastic):
        return None
    holds = (ledger.holds.get(task.uid) for task in job.members)
    if any(hold and (hold.will_evict or hold.cause is not PipelineCause.AHEAD) for hold in holds):
        return None
    asked = {name for task in job.members for name in task.requests}
    return budget.spent(ledger, context.history, queue, asked)


def is_admissible(ledger: Ledger, task: Task) -> bool:
    """Whether the task is valid, and its queue open to it."""
    return not (task.problem or queue_problem(ledger, ledger.requested_queue(task), task.namespace))


def can_be_tried(ledger: Ledger, task: Task) -> bool:
    """Whether nothing but room keeps a lone task waiting: its claims exist, and so on."""
    return _pre_filter(ledger, Job([task]), task) is None


class EvictionObstacle(NamedTuple):
    message: str
    until: float = NEVER


def eviction_obstacle(context: Context, job: Job) -> EvictionObstacle | None:
    """Why the job may evict nobody but the borrowers of its own room, if that is so."""
    ledger = context.ledger
    if kind := unavailable.awaited_by_evictions(ledger):
        return EvictionObstacle(f"It evicts nobody while Berth cannot read {kind.name}.")
    if found := _device_obstacle(context, job):
        return found
    claimants = [task for task in job.members if task.constraints.claims]
    volumes = [pvcs.of(ledger, task) for task in claimants]
    if not any(each.unbound or each.selected for each in volumes):
        return None
    infos = map(context.queue.info, claimants)
    failures = (info.failed_at for info in infos if info.failed_step is FailedStep.VOLUMES)
    until = max(failures, default=-NEVER) + ledger.settings.volumes.bind_timeout
    if ledger.now < until:
        message = "Its volumes failed after it had evicted, so it evicts nobody until"
        return EvictionObstacle(f"{message} {timestamp(until)}.", until)
    for claim, _ in volumes[0].selected if not job.gang_info else ():
        holders = ledger.storage.assumed_claims[claim.namespace, claim.name]
        if claim.spans_nodes and any(uid != claimants[0].uid for uid, _, _ in holders):
            return EvictionObstacle(
                f'It evicts nobody until "{claim.name}" is bound, which may open other nodes.'
            )
    return None


def _device_obstacle(context: Context, job: Job) -> EvictionObstacle | None:
    ledger, claimants = context.ledger, [task for task in job.members if task.devices]
    infos = map(context.queue.info, claimants)
    failures = (info.failed_at for info in infos if info.failed_step is FailedStep.DEVICES)
    until = max(failures, default=-NEVER) + ledger.settings.volumes.bind_timeout
    if ledger.now < until:
        message = "Its devices failed after it had evicted, so it evicts nobody until"
        return EvictionObstacle(f"{message} {timestamp(until)}.", until)
    return None


def _pre_filter(ledger: Ledger, job: Job, task: Task) -> WaitCondition | None:
    if task.problem:
        return WaitCondition(task.problem)
    if isinstance(task, Pod) and (leader := ledger.pods.by_uid.get(task.placeholder_for)):
        message = f"It stands for a pod that {leader.name} will bring, and is never bound."
        return WaitCondition(ScheduledCondition(Reason.UNSCHEDULABLE, message))
    if ledger.unavailable and (kind := unavailable.awaited_by(ledger, task)):
        return job.wait(
            Reason.UNAVAILABLE, f"Berth cannot read {kind.name}, on which this depends."
        )
    if condition := queue_problem(ledger, ledger.requested_queue(task), task.namespace):
        return WaitCondition(condition, job.wake_events)
    if task.constraints.claims and (found := pvcs.of(ledger, task)).problems:
        message = f"0/{ledger.nodes.count} nodes are available: {', '.join(found.problems)}."
        return job.wait(Reason.VOLUME, message, *found.wake_events)._replace(volume_error=True)
    if task.devices and task.devices.unsupported:
        return job.wait(
            Reason.UNSUPPORTED, f"Its devices cannot be allocated: {task.devices.problem}."
        )
    if (
        task.devices
        and may_have_problem(ledger, task.devices)
        and (devices := PodFilter(ledger, task).devices)
        and devices.problem
    ):
        message = f"Its devices cannot be allocated: {devices.problem}."
        # A change to a claim or a class changes the task itself.
        events = () if task.devices.problem else (ClusterEvent.DEVICES, ClusterEvent.NODES)
        return job.wait(Reason.DEVICES, message, *events)
    return None


def _too_few(gang_info: GangInfo, job: Job) -> str:
    """Name the narrowest minimum that is not met. A large count would change with each pod."""
    assert gang_info.gang is not None
    missing, gang = job.missing.offer(job.members), gang_info.gang
    what, minimum, count = "members", gang.minimum, missing.gang
    for role, each in missing.roles.items():
        if each.supply < each.need and count.supply >= count.lacks:
            what, minimum, count = f"members in the role {role}", gang.role_minimums[role], each
    for path, each in missing.subgroups.items() if count.supply >= count.lacks or job.path else ():
        declared = gang_info.subgroup(path)
        if declared and each.supply < each.lacks and path[: len(job.path)] == job.path:
            what, minimum, count = f"members in its sub-group {path[-1]}", declared.minimum, each
            if not each.optional:
                break
    if count.supply >= count.lacks:
        short = (e for e in gang.policies if missing.subgroups[e.parent.path].lacks_subgroups > 0)
        wanted = ", ".join(
            f"{e.min_subgroups} of {e.name} with {e.size} members each" for e in short
        )
        message = f"Gang {gang_info.name} has too few pods for its sub-groups"
        return f"{message}: it needs {wanted}." if wanted else f"{message}."
    usable = minimum - count.lacks + count.supply
    have = f"only {usable} exist{'s' * (usable == 1)}" if usable <= _MOST_COUNTED else "fewer exist"
    have = have if usable else "none exists"
    have += " that can run" if gang_info.count(MemberState.ABSENT, MemberState.FAILED) else ""
    return f"Gang {gang_info.name} needs {minimum} {what}, but {have}."
