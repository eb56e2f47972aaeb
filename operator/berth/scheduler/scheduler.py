"""The cycle, and what the writers ask it and answer."""

from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain

from berth.ledger.events import ClusterEvent
from berth.ledger.ledger import Ledger
from berth.model.holds import Hold, TaskStatus
from berth.model.pods import Pod
from berth.model.record import ExpectedRoom, FailedStep, Record
from berth.model.tasks import Reason, ScheduledCondition, Task
from berth.model.times import DAY
from berth.model.usage import KEPT_DAYS, day_of
from berth.model.workloads import Workload
from berth.scheduler import recovery
from berth.scheduler.actions import allocate, starvation
from berth.scheduler.binding import allocation, devices, dry_run, permit
from berth.scheduler.controllers import flavor, moves, placeholders, workloads
from berth.scheduler.controllers.claims import ClaimController
from berth.scheduler.controllers.dispatch import ReservationDispatcher
from berth.scheduler.controllers.expected_members import ExpectedMemberController
from berth.scheduler.controllers.gang import GangController
from berth.scheduler.controllers.gang_placeholders import GangPlaceholderController
from berth.scheduler.controllers.maintenance import MaintenanceController
from berth.scheduler.controllers.pod_group import PodGroupController
from berth.scheduler.controllers.queue import QueueController
from berth.scheduler.controllers.running_pods import RunningPodController
from berth.scheduler.decisions import (
    DeallocateDevices,
    Decision,
    Delete,
    DryRunBindings,
    PodStatus,
    ReadOwner,
    ReadWorkload,
    StoreUsage,
)
from berth.scheduler.preemption import evictions
from berth.scheduler.requeue.events import Requeue
from berth.scheduler.state.context import Context, Step


class Scheduler:
    """Make it once the ledger is complete: it takes up the holds that the pods' statuses show."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        ledger.reset_in_flight()
        self.context = context = Context(ledger)
        self._gangs = GangController(context)
        self._expected = ExpectedMemberController(context)
        self._gang_placeholders = GangPlaceholderController(context)
        self._pod_groups = PodGroupController(context)
        self._reservations = ReservationDispatcher(context)
        self._maintenance = MaintenanceController(context)
        self._running_pods = RunningPodController(context)
        self._queues = QueueController(context)
        self.claims = ClaimController(context)
        self._requeue = Requeue(context)
        self._write_results: deque[Callable[[], None]] = deque()
        recovery.recover(context)

    def run_cycle(
        self, now: float, keep_going: Callable[[], bool] = lambda: True
    ) -> list[Decision]:
        """One cycle. If `keep_going` cuts it short, the next one takes up the rest."""
        context, ledger = self.context, self.ledger
        ledger.advance(now)

        # 1. Take in what has happened, and wake the tasks that it could help.
        workloads.observe(context, list(ledger.changes.tasks))
        changes, steps = ledger.take_changes(), set(context.steps.due(now))
        gangs = changes.gangs.union(
            self._gangs.deadlines.due(now), self._expected.deadlines.due(now)
        )
        context.shares.observe(changes)
        context.history.observe(changes.usage)
        context.turns.touch(changes.usage)
        to_record = self._gangs.reconcile(gangs)
        to_record += self._expected.reconcile(gangs)
        to_record += moves.reconcile(context, changes.tasks)
        node_infos = self._requeue.handle_changes(changes, steps)
        context.queue.advance(now)
        while self._write_results:
            self._write_results.popleft()()
        self._running_pods.observe(chain(changes.tasks, to_record))
        self.claims.run(changes)
        # 2. Expire, consume, resize and move Reservations, and clear nodes for maintenance.
        self._reservations.run(changes, node_infos)
        self._maintenance.run(changes, node_infos)
        # 3. Reconcile the pipelined tasks, and 4. allocate the others, preempting where it pays.
        allocate.resolve_overcommit(context, node_infos)
        allocate.run(context, self._requeue, keep_going)
        # 5. Hold room for the jobs that are starving.
        if not self.has_backlog:
            starvation.run(context, keep_going)
        # 6. Bring statuses up to date.
        self._running_pods.reconcile()
        self._pod_groups.update_status(gangs | context.gangs.attempted, changes.gone)
        self._gang_placeholders.run(changes, gangs | context.gangs.attempted)
        context.gangs.attempted.clear()
        if ClusterEvent.TOPOLOGY in changes.events:
            for each in chain(ledger.topologies, ledger.hyper_nodes):
                context.sink.warn_of_problem(each)
        self._queues.run(changes, is_due=Step.QUEUE_STATUS in steps)
        if changes.flavors or changes.nodes:
            flavor.update_status(ledger, context.sink)
        return context.sink.take()

    def store_usage(self, now: float) -> list[Decision]:
        """The writes that bring the stored usage up to date. No cycle is needed."""
        specs = list(self.context.history.take_unstored(now))
        if not self.ledger.settings.primary:
            return []
        first = day_of(now) - KEPT_DAYS * DAY
        old = (e for e in self.ledger.usage_records if e.spec and e.spec.day < first)
        return [*map(StoreUsage, specs), *map(Delete, old)]

    @property
    def has_backlog(self) -> bool:
        """Whether the last cycle was cut short with tasks still to be tried."""
        return bool(self.context.queue.active.by_queue)

    @property
    def next_cycle_at(self) -> float:
        """When the next cycle is needed, if no event comes first."""
        if self.ledger.changes or self._write_results or self.has_backlog:
            return self.ledger.now
        return min(
            self.ledger.next_deadline,
            self.context.queue.next_deadline,
            self.context.steps.next,
            self._reservations.next_deadline,
            moves.next_deadline(self.context.moves),
            self._maintenance.next_deadline,
            self._gangs.deadlines.next,
            self._expected.deadlines.next,
            self._pod_groups.deadlines.next,
            self.context.workload_reads.deadlines.next,
        )

    # What the writers ask just before they write

    def is_current_hold(self, uid: str, hold: Hold) -> bool:
        """Whether the attempt that made this hold is still under way."""
        current = self.ledger.holds.get(uid)
        if current is None or current.pipelined:
            return False
        return (current.allocation, current.since) == (hold.allocation, hold.since)

    def bind_obstacle(self, uid: str) -> str:
        return permit.bind_obstacle(self.context, self.ledger.pods.by_uid[uid])

    def status_of(self, uid: str) -> PodStatus | None:
        """What a pod should show, if it is still waiting."""
        task = self.ledger.task(uid)
        waiting = task and task.pending and self.ledger.status(uid) is not TaskStatus.BINDING
        return self.context.sink.statuses.get(uid) if waiting else None

    def status_after_failed_bind(self, pod: Pod, message: str) -> PodStatus:
        condition = ScheduledCondition(Reason.ERROR, f"PodBindFailure: {message}")
        return self.context.pod_status(pod, condition, None, FailedStep.BINDING)

    def status_while_undoing(self, pod: Pod) -> PodStatus:
        condition = ScheduledCondition(Reason.DEVICES, "Its last attempt's devices are given back.")
        return self.status_of(pod.uid) or PodStatus(pod.condition or condition, pod.record)

    def expected_room(self, pod: Pod) -> ExpectedRoom | None:
        return self.context.expected_room(pod)

    def record_of(self, uid: str) -> Record | None:
        """The record that a running pod should have, if its status is out of date."""
        pod = self.ledger.pods.by_uid.get(uid)
        return self._running_pods.record_of(pod) if pod else None

    def missing_placeholder(self, leader: str) -> tuple[str, Task] | None:
        """The name of one that its gang still lacks, and the member that it stands for."""
        return self._gang_placeholders.missing(leader)

    # What they answer. It is taken in after the events that came before it.

    def bind_failed(self, uid: str, hold: Hold, message: str) -> None:
        """Call this only when the pod is known not to be bound, now or by a write in flight."""
        self._add_result(uid, hold, partial(permit.on_bind_failed, message=message))

    def volumes_written(self, uid: str, hold: Hold, error: str = "") -> None:
        self._add_result(
            uid, hold, partial(permit.on_pre_bind, part=allocation.VOLUMES, error=error)
        )

    def devices_written(self, uid: str, hold: Hold, error: str = "") -> None:
        """Call this only when none of the writes can land any more."""
        keys = [each.key for each in hold.allocation.devices]
        self._write_results.append(partial(devices.on_written, self.context, uid, keys))
        self._add_result(
            uid, hold, partial(permit.on_pre_bind, part=allocation.DEVICES, error=error)
        )

    def devices_undone(self, decision: DeallocateDevices) -> None:
        uid, keys = decision.pod.uid, [decision.claim.allocation_key]
        self._write_results.append(partial(devices.on_written, self.context, uid, keys))

    def dry_run_finished(self, decision: DryRunBindings, errors: Mapping[str, str]) -> None:
        self._write_results.append(partial(dry_run.on_finished, self.context, decision, errors))

    def eviction_failed(self, victim: str, message: str | None) -> None:
        self._write_results.append(
            partial(evictions.on_eviction_failed, self.context, victim, message)
        )

    def placeholder_refused(self, uid: str, message: str) -> None:
        self._write_results.append(partial(placeholders.on_refused, self.context, uid, message))

    def owner_read(self, decision: ReadOwner, owner: Workload | None) -> None:
        self._write_results.append(partial(self._pod_groups.on_owner_read, decision, owner))

    def workload_read(self, decision: ReadWorkload, found: Workload | None) -> None:
        """The ledger takes it in at once, so that the next cycle sees all that follows from it."""
        workloads.on_read(self.context, decision, found)

    def _add_result(self, uid: str, hold: Hold, act: Callable[[Context, Pod], None]) -> None:
        def if_current() -> None:
            if self.is_current_hold(uid, hold):
                act(self.context, self.ledger.pods.by_uid[uid])

        self._write_results.append(if_current)
