"""What a job that was not placed waits for, in the terms by which waiters are classed and woken."""

from collections import Counter
from collections.abc import Hashable

from berth.ledger.index.queue_usage import TaskShape
from berth.ledger.ledger import Ledger
from berth.model.tasks import Task
from berth.placement.base import View
from berth.placement.filter import PodFilter
from berth.scheduler.planning import reservation_match
from berth.scheduler.planning.job import Job
from berth.scheduler.preemption.policy import usable_sets
from berth.scheduler.quota import limits
from berth.scheduler.state.context import Context
from berth.scheduler.state.wait_condition import CapacityInterest, CapacityWait, JobShape, Places


def of(
    context: Context,
    job: Job,
    shape: JobShape,
    filters: list[PodFilter],
    interest: CapacityInterest,
) -> CapacityWait:
    """`filters` are those of the job's kinds of member."""
    ledger = context.ledger
    limited_by = tuple({each.limit.queue: None for each in limits_in_the_way(ledger, job, shape)})
    reserved = any(_may_use_reserved_room(ledger, each.task) for each in filters)
    has_own_room = reserved or (job.gang_info is not None and bool(job.gang_info.expected))
    places = (
        None if has_own_room or interest is CapacityInterest.NEW_NODES else _places(ledger, job)
    )
    alike: object = None
    if job.elastic:
        alike = None if job.is_expected else _elastic_kind(ledger, job.members[0])
    elif not has_own_room and _lacks_only_room(context, job, filters):
        first = job.members[0]
        info = job.gang_info
        gang = (info.topology, len(job.missing), _counts(ledger, job)) if info else None
        alike = (gang, type(first), first.timing.accepts_eviction, _devices(ledger, job))
    return CapacityWait(interest, shape, places, limited_by, alike)


def limits_in_the_way(ledger: Ledger, job: Job, shape: JobShape) -> list[limits.PassedLimit]:
    """Those that keep the job off some of the nodes that it could use."""
    queue = ledger.queue_of(job.members[0])
    if queue not in ledger.queues.limits:
        return []
    found = limits.passed(ledger, queue, dict(shape.requests), View.FUTURE)
    node_sets = usable_sets(ledger, shape.shapes)
    return [e for e in found if not node_sets or any(map(e.limit.scope.covers, node_sets))]


def _may_use_reserved_room(ledger: Ledger, task: Task) -> bool:
    return reservation_match.ignores(ledger, task) or bool(
        reservation_match.matching_reservations(ledger, task)
    )


def _counts(ledger: Ledger, job: Job) -> tuple[tuple[TaskShape, int], ...]:
    shapes = (TaskShape(ledger.node_rules(e), tuple(e.requests.items())) for e in job.members)
    return tuple(Counter(shapes).items())


def _devices(ledger: Ledger, job: Job) -> Hashable:
    """A queue's limits may rule out some devices, and amounts do not show that."""
    signatures = Counter(each.devices.signature for each in job.members if each.devices)
    queue = ledger.queue_of(job.members[0]) if signatures else ""
    return (tuple(signatures.items()), queue in ledger.queues.limits and queue) if queue else None


def _places(ledger: Ledger, job: Job) -> Places | None:
    """For the shape of which the gang needs the most, whichever members it does without."""
    if len(job.members) < 2:
        return None
    spare, size = len(job.members) - len(job.missing), ledger.nodes.dominant_share
    needed = [
        Places(shape, count - spare) for shape, count in _counts(ledger, job) if count > spare
    ]
    return max(needed, key=lambda e: e.members * size(dict(e.shape.requests)), default=None)


def _lacks_only_room(context: Context, job: Job, filters: list[PodFilter]) -> bool:
    """Whether sizes, node rules and a gang's one topology rule are all that decide its fate."""
    info, missing = job.gang_info, job.missing
    if info and (info.has_placed or info.index.subgroups or missing.roles or missing.subgroups):
        return False
    if info and info.key in context.gangs.searches:
        return False
    for task in job.members:
        rules, queued = task.constraints, context.queue.info(task)
        if rules.ports or rules.claims or rules.disks or rules.affinity or rules.anti_affinity:
            return False
        if queued.backoff or queued.failed_step or task.priority != job.members[0].priority:
            return False
        if any(each.hard for each in rules.spread):
            return False
    return not any(any(each.conflicts(View.IDLE)) for each in filters)


def _elastic_kind(ledger: Ledger, task: Task) -> Hashable:
    """Equal for members of which one fails wherever the other does. New segments are all alike."""
    assert task.gang is not None
    assert task.gang_key is not None
    of = ledger.gangs.members(task.gang_key).of
    groups = tuple(
        each.path
        if of(each.path).nodes or not (each.is_segment or each.optional)
        else (each._replace(path=()), of(each.path).size)
        for each in task.gang.subgroups
    )
    return task.gang_key, groups, task.constraints, task.devices and task.devices.signature
