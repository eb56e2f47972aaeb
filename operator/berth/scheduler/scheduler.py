"""The cycle, and the answers that come back to it."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter

from berth.ledger.holds import Hold, TaskStatus
from berth.ledger.ledger import Ledger
from berth.model.pods import Pod, ScheduledCondition
from berth.scheduler.actions import allocate, starvation
from berth.scheduler.binding import permit
from berth.scheduler.controllers import dispatch
from berth.scheduler.controllers import gang as gang_controller
from berth.scheduler.controllers import queue as queue_controller
from berth.scheduler.decisions import Decision
from berth.scheduler.preemption import evictions
from berth.scheduler.requeue import events
from berth.scheduler.state import nominations
from berth.scheduler.state.context import Context


class Scheduler:
    """Make it once the ledger is complete: it takes up the promises that the pods show."""

    def __init__(self, ledger: Ledger) -> None:
        self.context = Context(ledger)
        self._write_results: list[Callable[[], None]] = []
        ledger.reset_in_flight()
        for running in sorted(
            (each for each in ledger.pods if each.node), key=attrgetter("created")
        ):
            self.context.profile.learn(running.requests)
        for uid in list(ledger.changes.tasks):
            pod = ledger.task(uid)
            if pod and pod.condition and pod.condition.node and ledger.is_pending_for_us(pod):
                ledger.set_hold(uid, nominations.decode(pod.condition, ledger.now))
                # The order within one second is lost, but it had come before those without one.
                self.context.info(pod).arrival = 0
        evictions.recover(self.context)

    @property
    def ledger(self) -> Ledger:
        return self.context.ledger

    def run_cycle(
        self, now: float, keep_going: Callable[[], bool] = lambda: True
    ) -> list[Decision]:
        """One cycle. If `keep_going` cuts it short, the next one takes up the rest."""
        context, ledger = self.context, self.ledger
        ledger.advance(now)
        context.begin()
        changes, steps = ledger.take_changes(), set(context.step_alarms.due(now))
        changes.gangs.update(context.gang_alarms.due(now))
        if "queues" in changes.events:
            changes.gangs.update((group.namespace, group.name) for group in ledger.pod_groups)

        # 1. Take in what has happened.
        gang_controller.reconcile(context, changes.gangs)
        node_infos = events.handle_changes(context, changes)
        while self._write_results:
            self._write_results.pop(0)()
        if "evictions" in steps:
            evictions.expire(context)
        if "refresh" in steps:
            events.flush_unschedulable(context)
        # 2. Expire, consume and resize reservations.
        dispatch.run(context, changes.reservations)
        # 3. Reconcile the pipelined tasks, and 4. allocate the others, preempting where it pays.
        allocate.resolve_overcommit(context, node_infos)
        allocate.run(context, keep_going)
        # 5. Hold room for those who are starving.
        if not self.has_backlog:
            starvation.run(context, keep_going)
        # 6. Say how things stand.
        dispatch.cancel_stale_hand_overs(context)
        gang_controller.update_status(context, changes.gangs)
        if "queues" in steps:
            queue_controller.update_status(context)
        if changes and ledger.queues.objects:
            context.step_alarms.no_later("queues", now + queue_controller.PERIOD)

        decisions, context.decisions = context.decisions, []
        return decisions

    @property
    def has_backlog(self) -> bool:
        """Whether the last cycle was cut short with tasks still to be tried."""
        return bool(self.context.scheduling_queue.active.queue_of)

    @property
    def next_cycle_at(self) -> float:
        """When the next cycle is needed, if no event comes first."""
        context, ledger = self.context, self.ledger
        if ledger.changes or self._write_results or self.has_backlog:
            return ledger.now
        return min(
            ledger.deadlines.next,
            context.scheduling_queue.deadlines.next,
            context.reservation_alarms.next,
            context.gang_alarms.next,
            context.step_alarms.next,
        )

    # What the writers ask just before they write

    def is_current_hold(self, uid: str, hold: Hold) -> bool:
        """Whether the attempt that made this hold is still under way."""
        current = self.ledger.holds.get(uid)
        return current is not None and (current.node, current.since) == (hold.node, hold.since)

    def bind_obstacle(self, uid: str) -> str:
        return permit.admission_error(self.ledger, self.ledger.pods.by_uid[uid])

    def condition_of(self, uid: str) -> ScheduledCondition | None:
        """What a pod should say, if it is still waiting."""
        info, pod = self.context.tasks.get(uid), self.ledger.task(uid)
        waiting = pod and pod.pending and self.ledger.state(uid) is not TaskStatus.BINDING
        return info.condition if info and waiting else None

    # What they answer. It is taken in after the events that came before it.

    def bind_failed(self, uid: str, hold: Hold, message: str) -> None:
        """Call this only when the pod is known not to be bound, now or by a write in flight."""
        self._add_result(uid, hold, lambda pod: permit.bind_failed(self.context, pod, message))

    def volumes_written(self, uid: str, hold: Hold, error: str = "") -> None:
        self._add_result(uid, hold, lambda pod: permit.volumes_written(self.context, pod, error))

    def eviction_failed(self, victim: str, message: str | None) -> None:
        self._write_results.append(
            partial(evictions.on_eviction_failed, self.context, victim, message)
        )

    def _add_result(self, uid: str, hold: Hold, act: Callable[[Pod], None]) -> None:
        def if_current() -> None:
            if self.is_current_hold(uid, hold):
                act(self.ledger.pods.by_uid[uid])

        self._write_results.append(if_current)
