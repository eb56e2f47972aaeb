"""The state that the steps of a cycle share, each part with its own owner.

None of it holds capacity, and all of it but the ledger may be lost in a restart.
"""

import re
from collections.abc import Iterable
from enum import Enum, auto

from berth.ledger.ledger import Ledger
from berth.model import sentences
from berth.model.holds import Hold
from berth.model.pods import ExpectedMember, Pod
from berth.model.record import ExpectedRoom, FailedStep, Record
from berth.model.tasks import FOR_ROOM, Reason, ScheduledCondition, Task
from berth.placement.fragmentation import WorkloadProfile
from berth.scheduler.decisions import Event, PodStatus
from berth.scheduler.quota.fair_share import FairShares
from berth.scheduler.quota.history import UsageHistory
from berth.scheduler.quota.turns import Turns
from berth.scheduler.state.decision_sink import DecisionSink
from berth.scheduler.state.gang_state import GangStates
from berth.scheduler.state.move_state import MoveState
from berth.scheduler.state.scheduling_queue import SchedulingQueue
from berth.scheduler.state.starvation_state import StarvationState
from berth.scheduler.state.wait_condition import WaitCondition
from berth.scheduler.state.workload_reads import WorkloadReads
from berth.util.containers import Deadlines

FEW_WAITERS = 32
"""While more tasks wait, none has its status written again only for its counts of nodes."""

_COUNTS = re.compile(r"(?:^0/|(?<=[:,] ))[0-9]+ ")


class Step(Enum):
    """The steps that run at a time that was set for them."""

    QUEUE_REVIEW = auto()
    USAGE_AGES = auto()
    MOVES = auto()
    STARVATION = auto()
    QUEUE_STATUS = auto()


class Context:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.shares = FairShares(ledger)
        self.history = UsageHistory(ledger)
        self.turns = Turns(ledger, self.shares, self.history)
        self.profile = WorkloadProfile()
        self.gangs = GangStates()
        self.queue = SchedulingQueue(ledger, self.gangs, self.profile)
        self.starvation = StarvationState()
        self.moves = MoveState()
        self.workload_reads = WorkloadReads()
        self.sink = DecisionSink(ledger)
        self.steps: Deadlines[Step] = Deadlines()
        self.reviews_queues = True
        """Whether waiters are woken to evict, or to renew their messages."""

    def park(self, tasks: Iterable[Task], wait: WaitCondition) -> None:
        """Put tasks aside until something could help them, and say why."""
        for task in tasks:
            self.queue.park(task, wait)
            if wait.condition and self.set_condition(task, wait.condition) and wait.volume_error:
                self.sink.emit(Event(task, "AssumePodError", wait.condition.message))

    def set_condition(self, task: Task, condition: ScheduledCondition) -> bool:
        """Set a waiting task's condition, and its record with it. Returns whether it changes."""
        if isinstance(task, ExpectedMember):
            return False
        shown = self.sink.condition_of(task)
        if shown and len(self.queue.infos) > FEW_WAITERS and _recounted(shown, condition):
            condition = shown
        hold, failed_step = self.ledger.holds.get(task.uid), self.queue.info(task).failed_step
        status = self.pod_status(task, condition, hold and hold.recorded(), failed_step)
        return self.sink.set_status(task, status)

    def pod_status(
        self,
        task: Task,
        condition: ScheduledCondition,
        hold: Hold | None,
        failed: FailedStep | None,
    ) -> PodStatus:
        """The condition and the record, both saying whether the task's gang has started."""
        started = self.gangs.has_started(task)
        condition = condition._replace(message=sentences.finish(condition.message, started))
        # Whether a lone pod fits any node is plain from its requests.
        is_hidden = task.gang is not None or condition.reason == Reason.QUEUE_LIMIT
        too_large = is_hidden and condition.reason in FOR_ROOM and task.uid in self.ledger.blocked
        record = Record(hold, failed, started, None, self.expected_room(task), too_large)
        if task.uid in self.moves.by_job and isinstance(task, Pod):
            record = record._replace(moves=self.moves.recorded(self.ledger, task))
        return PodStatus(condition, record)

    def expected_room(self, task: Task) -> ExpectedRoom | None:
        """What the task's record is to list for its gang's expected members."""
        key = task.gang_key if self.gangs.expectations else None
        found = self.gangs.expectations.get(key) if key else None
        return (
            found.recorded(self.ledger, key)
            if key and found and found.recorded_on == task.uid
            else None
        )


def _recounted(old: ScheduledCondition, new: ScheduledCondition) -> bool:
    """Whether the two differ in nothing but kube-scheduler's counts of nodes."""
    if not (old.reason == new.reason == Reason.UNSCHEDULABLE and old.message.startswith("0/")):
        return False
    before, after = ({*re.split(r"[:,.] ?", _COUNTS.sub("", e.message))} for e in (old, new))
    return before == after
