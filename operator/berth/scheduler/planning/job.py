"""A job is what one attempt places: a pod, a Reservation, or the minimum of a gang."""

from dataclasses import dataclass, field
from functools import partial

from berth.ledger.events import (
    ClusterEvent,
    GangChanged,
    PodGroupChanged,
    SubGroupChanged,
    WakeEvent,
)
from berth.ledger.index.gang_members import MemberState
from berth.ledger.index.queue_usage import TaskShape
from berth.model.gangs import Gang, Path
from berth.model.pods import ExpectedMember
from berth.model.resources import Resources, total
from berth.model.tasks import Reason, ScheduledCondition, Task
from berth.placement import domains, eligibility
from berth.scheduler.state.context import Context
from berth.scheduler.state.gang_info import GangInfo, get_gang_info
from berth.scheduler.state.missing_members import MissingMembers
from berth.scheduler.state.scheduling_queue import SchedulingQueue
from berth.scheduler.state.wait_condition import JobShape, WaitCondition

_QUEUES: frozenset[WakeEvent] = frozenset([ClusterEvent.QUEUES])


@dataclass(slots=True)
class Job:
    members: list[Task]
    missing: MissingMembers = field(default_factory=MissingMembers)
    gang_info: GangInfo | None = None
    elastic: bool = False
    """Its gang has its minimum. It is one more member, or a sub-group that has not started."""
    path: Path = ()
    """That sub-group's."""
    reserved_only: str = ""
    """A resource whose budget is spent, so that it may use only what is reserved for it."""

    @property
    def gang(self) -> Gang | None:
        return self.gang_info.gang if self.gang_info else None

    @property
    def is_all_or_nothing(self) -> bool:
        return self.gang_info is not None and (not self.elastic or bool(self.path))

    @property
    def needs_search(self) -> bool:
        if self.gang_info is None:
            return False
        return len(self.members) > 1 or any(
            rule for _, rule in self.gang_info.rules(self.members[0])
        )

    @property
    def can_preempt(self) -> bool:
        gang = self.gang
        if (gang and not gang.can_preempt) or (self.elastic and self.is_expected):
            return False
        return all(task.can_preempt for task in self.members)

    @property
    def is_expected(self) -> bool:
        """Whether none of its members exists yet."""
        return isinstance(self.members[0], ExpectedMember)

    @property
    def wake_events(self) -> frozenset[WakeEvent]:
        """The events that concern the job wherever it might go."""
        if self.gang_info is None:
            return _QUEUES
        key = self.gang_info.key
        own = SubGroupChanged(key, self.path) if self.path else PodGroupChanged(key)
        if not self.elastic:
            return _QUEUES | {ClusterEvent.TOPOLOGY, GangChanged(key)}
        return _QUEUES | {ClusterEvent.TOPOLOGY, PodGroupChanged(key), own}

    @property
    def is_complete(self) -> bool:
        """Whether it has the members for every minimum."""
        return not self._choose()[1]

    def needed(self) -> list[Task]:
        """The first members that would make up the minimum."""
        return self._choose()[0] if self.gang_info else self.members

    def _choose(self) -> tuple[list[Task], MissingMembers]:
        missing, chosen = self.missing.offer(self.members), list[Task]()
        if not (missing.roles or missing.subgroups or missing.expected):
            chosen = self.members[: len(missing)]
            return chosen, MissingMembers(len(missing) - len(chosen))
        for task in self.members:
            if missing.wants(task):
                missing.count(task)
                chosen.append(task)
            else:
                missing.pass_over(task)
        return chosen, missing

    def requests(self) -> Resources:
        return total(task.requests for task in self.needed())

    def end(self, start: float) -> float:
        """When its room would be free again: to run before a booking, it must be gone in time."""
        return max(task.timing.end(start) + task.timing.grace for task in self.members)

    def shape(self, context: Context) -> JobShape:
        rules, first = context.ledger.node_rules, self.members[0]
        shapes = {TaskShape(rules(e), tuple(e.requests.items())): e.requests for e in self.members}
        least = ((key, min(each.get(key, 0) for each in shapes.values())) for key in first.requests)
        requests, info = tuple(self.requests().items()), self.gang_info
        level = info.topology.required if info else None
        undivided = level is not None and domains.has_one_flavor_each(context.ledger, level)
        return JobShape(
            requests,
            requests if undivided else tuple(each for each in least if each[1]),
            tuple(shapes),
            self.can_preempt,
            context.gangs.is_repairing(first),
        )

    def wait(self, reason: Reason, message: str, *events: WakeEvent) -> WaitCondition:
        return WaitCondition(ScheduledCondition(reason, message), self.wake_events.union(events))


def job_of(context: Context, task: Task) -> Job:
    key, queue = task.gang_key, context.queue
    if key is None or task.problem:
        return Job([task])
    gang_info, expectation = get_gang_info(context.ledger, key), context.gangs.expectations.get(key)
    leads = expectation is not None and not (expectation.is_restart or gang_info.has_placed)
    if isinstance(task, ExpectedMember) and not leads:
        missing = MissingMembers(0)
        missing.expected = 1
        return Job([task], missing, gang_info, elastic=True)
    if gang_info.gang and gang_info.gang.minimum and gang_info.at_minimum:
        return _elastic_job(queue, gang_info, task)
    missing = gang_info.missing(MemberState.ASSUMED) if gang_info.gang else MissingMembers()
    # With no node for a follower, the leader goes ahead: only a real pod moves an autoscaler.
    usable = partial(eligibility.eligible, context.ledger)
    expected = (
        [e for e in gang_info.expected if usable(context.ledger.node_rules(e)).any()]
        if leads
        else []
    )
    missing.expected = len(expected)
    return Job([*sorted(gang_info.waiting, key=queue.sort_key), *expected], missing, gang_info)


def _elastic_job(queue: SchedulingQueue, gang_info: GangInfo, task: Task) -> Job:
    """A sub-group that has not started is planned as one, so that its domain suits all of it."""
    present, paths = (MemberState.RUNNING, MemberState.ASSUMED), list[tuple[Path, int]]()
    for each in task.gang.subgroups if task.gang else ():
        members, declared = gang_info.index.of(each.path), gang_info.subgroup(each.path) or each
        placed = sum(len(members.in_state(state)) for state in present)
        short = placed + len(members.in_state(MemberState.SUCCEEDED)) < declared.minimum
        if short or (declared.topology.required and not placed):
            whole = each.is_segment and not placed
            paths.append((each.path, len(members.in_state(MemberState.WAITING)) if whole else 1))
    if not paths:
        return Job([task], gang_info=gang_info, elastic=True)
    path, missing = paths[0][0], gang_info.missing(MemberState.ASSUMED)
    missing.gang.lacks = max(count for _, count in paths)
    waiting = sorted(gang_info.index.of(path).in_state(MemberState.WAITING), key=queue.sort_key)
    return Job(waiting, missing, gang_info, elastic=True, path=path)
