"""A job is what one attempt places: a pod, a Reservation, or the minimum of a gang."""

from dataclasses import dataclass, field

from berth.ledger.events import ClusterEvent, GangChanged, PodGroupChanged, WakeEvent
from berth.ledger.index.gang_members import MemberState
from berth.ledger.ledger import Ledger
from berth.model.gangs import Gang
from berth.model.resources import Resources, total
from berth.model.tasks import Reason, ScheduledCondition, Task
from berth.scheduler.state.gang_info import GangInfo, MissingMembers, get_gang_info
from berth.scheduler.state.scheduling_queue import SchedulingQueue
from berth.scheduler.state.wait_condition import WaitCondition

_QUEUES: frozenset[WakeEvent] = frozenset([ClusterEvent.QUEUES])


@dataclass(slots=True)
class Job:
    members: list[Task]
    missing: MissingMembers = field(default_factory=MissingMembers)
    gang_info: GangInfo | None = None
    elastic: bool = False
    """It is one member of a gang that has its minimum."""

    @property
    def gang(self) -> Gang | None:
        return self.gang_info.gang if self.gang_info else None

    @property
    def is_all_or_nothing(self) -> bool:
        return self.gang_info is not None and not self.elastic

    @property
    def wake_events(self) -> frozenset[WakeEvent]:
        """The events that concern the job wherever it might go."""
        if self.gang_info is None:
            return _QUEUES
        key = self.gang_info.key
        return _QUEUES | {PodGroupChanged(key) if self.elastic else GangChanged(key)}

    def needed(self) -> list[Task]:
        """The first members that would make up the minimum."""
        missing, chosen = self.missing.copy(), []
        for task in self.members:
            if missing.wants(task):
                missing.count(task)
                chosen.append(task)
        return chosen

    def requests(self) -> Resources:
        return total(task.requests for task in self.needed())

    def wait(self, reason: Reason, message: str, *events: WakeEvent) -> WaitCondition:
        return WaitCondition(ScheduledCondition(reason, message), self.wake_events.union(events))


def job_of(ledger: Ledger, queue: SchedulingQueue, task: Task) -> Job:
    key = task.gang_key
    if key is None or task.problem:
        return Job([task])
    gang_info = get_gang_info(ledger, key)
    if gang_info.gang and gang_info.gang.minimum and gang_info.at_minimum:
        return Job([task], gang_info=gang_info, elastic=True)
    missing = gang_info.missing(MemberState.ASSUMED) if gang_info.gang else MissingMembers()
    return Job(sorted(gang_info.waiting, key=queue.sort_key), missing, gang_info)
