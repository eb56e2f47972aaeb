"""The cycle, and the answers that come back to it."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter

from berth.ledger.holds import Hold, State
from berth.ledger.ledger import Ledger
from berth.model.pods import Pod, Report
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
        self._answers: list[Callable[[], None]] = []
        ledger.start_afresh()
        for running in sorted(
            (each for each in ledger.pods if each.node), key=attrgetter("created")
        ):
            self.context.mix.learn(running.requests)
        for uid in list(ledger.changes.tasks):
            pod = ledger.task(uid)
            if pod and pod.report and pod.report.node and ledger.waits(pod):
                ledger.set_hold(uid, nominations.from_report(pod.report, ledger.now))
                # The order within one second is lost, but it had come before those without one.
                self.context.memory(pod).arrival = 0
        evictions.resume(self.context)

    @property
    def ledger(self) -> Ledger:
        return self.context.ledger

    def run(self, now: float, keep_going: Callable[[], bool] = lambda: True) -> list[Decision]:
        """One cycle. If `keep_going` cuts it short, the next one takes up the rest."""
        context, ledger = self.context, self.ledger
        ledger.advance(now)
        context.begin()
        changes, steps = ledger.take_changes(), set(context.step_alarms.due(now))
        changes.gangs.update(context.gang_alarms.due(now))
        if "queues" in changes.topics:
            changes.gangs.update((group.namespace, group.name) for group in ledger.groups)

        # 1. Take in what has happened.
        gang_controller.follow(context, changes.gangs)
        rooms = events.absorb(context, changes)
        while self._answers:
            self._answers.pop(0)()
        if "evictions" in steps:
            evictions.expire(context)
        if "refresh" in steps:
            events.refresh(context)
        # 2. Expire, consume and resize reservations.
        dispatch.run(context, changes.reserving)
        # 3. Reconcile the pipelined tasks, and 4. allocate the others, preempting where it pays.
        allocate.shed(context, rooms)
        allocate.run(context, keep_going)
        # 5. Hold room for those who are starving.
        if not self.has_backlog:
            starvation.run(context, keep_going)
        # 6. Say how things stand.
        dispatch.undo_claims(context)
        gang_controller.publish(context, changes.gangs)
        if "queues" in steps:
            queue_controller.publish(context)
        if changes and ledger.accounts.objects:
            context.step_alarms.no_later("queues", now + queue_controller.PERIOD)

        decisions, context.decisions = context.decisions, []
        return decisions

    @property
    def has_backlog(self) -> bool:
        """Whether the last cycle was cut short with tasks still to be tried."""
        return bool(self.context.waitlist.ready.queue_of)

    @property
    def due(self) -> float:
        """When the next cycle is needed, if no event comes first."""
        context, ledger = self.context, self.ledger
        if ledger.changes or self._answers or self.has_backlog:
            return ledger.now
        return min(
            ledger.alarms.next,
            context.waitlist.alarms.next,
            context.reservation_alarms.next,
            context.gang_alarms.next,
            context.step_alarms.next,
        )

    # What the writers ask just before they write

    def holds(self, uid: str, hold: Hold) -> bool:
        """Whether the attempt that made this hold is still under way."""
        current = self.ledger.holds.get(uid)
        return current is not None and (current.node, current.since) == (hold.node, hold.since)

    def bind_obstacle(self, uid: str) -> str:
        return permit.overfull(self.ledger, self.ledger.pods.by_uid[uid])

    def report_of(self, uid: str) -> Report | None:
        """What a pod should say, if it is still waiting."""
        memory, pod = self.context.tasks.get(uid), self.ledger.task(uid)
        waiting = pod and pod.pending and self.ledger.state(uid) is not State.BINDING
        return memory.report if memory and waiting else None

    # What they answer. It is taken in after the events that came before it.

    def bind_failed(self, uid: str, hold: Hold, message: str) -> None:
        """Call this only when the pod is known not to be bound, now or by a write in flight."""
        self._answer(uid, hold, lambda pod: permit.bind_failed(self.context, pod, message))

    def volumes_written(self, uid: str, hold: Hold, error: str = "") -> None:
        self._answer(uid, hold, lambda pod: permit.volumes_written(self.context, pod, error))

    def eviction_failed(self, victim: str, message: str | None) -> None:
        self._answers.append(partial(evictions.failed, self.context, victim, message))

    def _answer(self, uid: str, hold: Hold, act: Callable[[Pod], None]) -> None:
        def if_current() -> None:
            if self.holds(uid, hold):
                act(self.ledger.pods.by_uid[uid])

        self._answers.append(if_current)
