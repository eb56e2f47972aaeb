"""Expected starts: the real cycle, run forward in virtual time on a copy of the cluster.

Pods end when they have said that they will, a pod with no run time never does, and nothing new
is submitted but the replacements of victims and a Job's later pods.
"""

import heapq
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, count

from berth.explain.jobs import Arrivals, JobView
from berth.ledger.ledger import Ledger
from berth.model.objects import ObjectRef
from berth.model.pods import Pod
from berth.model.settings import Settings
from berth.model.storage import VolumeAttachment
from berth.model.times import DAY, NEVER
from berth.scheduler import decisions
from berth.scheduler.scheduler import Scheduler
from berth.scheduler.simulated_cluster import SimulatedCluster

MOST_PODS, _MOST_OF_A_JOB = 2000, 8
"""Only the jobs at the fronts of the queues take part, or trying each once would use up the time.

A job counts with its waiting pods, up to the second figure.
"""
_SETTLE_SECONDS = 60.0
"""How long the scheduler's own retries may take to act on a change."""
_NO_TIMEOUT = 36500.0 * DAY
_MOST_IDLE_CYCLES = 100
"""After this many at which nothing has started or ended, timers wait for the next event."""
_COARSE_STEP = 0.03
"""As a part of the time from the present. It is at least `_SETTLE_SECONDS`."""
COARSE_AFTER = 0.3
"""The part of its time after which a caller should make a forecast coarse."""


class StartForecast:
    """Takes what it needs of the ledger at once. `steps` then does the work."""

    def __init__(
        self,
        ledger: Ledger,
        settings: Settings,
        line: Sequence[JobView],
        arrivals: Arrivals,
        now: float,
    ) -> None:
        """`line` has the waiting jobs that `settings` serves, the fronts of the queues first."""
        self.starts: dict[str, float] = {}
        """By the UID of each waiting pod, as far as the steps have got."""
        sums = accumulate(min(len(job.waiting), _MOST_OF_A_JOB) for job in line)
        taken = sum(each <= MOST_PODS for each in sums)
        self._line, self._arrivals = line[:taken], arrivals
        self._left_out = {pod.uid for job in line[taken:] for pod in job.waiting}
        self.is_complete = False
        """Every job has taken part, and the steps have run to their end."""
        # No controller would detach a volume. Those in use are known from their pods.
        stores = (store for kind, store in ledger.stores.items() if kind is not VolumeAttachment)
        self._objects = [value for store in stores for value in store]
        # The members that a gang expects never come here, so their room must stay held.
        gangs = settings.gangs.model_copy(update={"hold_timeout": _NO_TIMEOUT})
        self._ledger = Ledger(settings.model_copy(update={"gangs": gangs}), now)
        self._ledger.unavailable = ledger.unavailable
        self._is_coarse = False

    def coarsen(self) -> None:
        """From here on evict nobody, and take events that are close together as one.

        On a crowded cluster that gets much further in the same time.
        """
        self._is_coarse = True

    def steps(self, keep_going: Callable[[], bool]) -> Iterator[None]:
        """Yields whenever the caller may pause or stop. `keep_going` cuts a cycle short."""
        ledger = self._ledger
        for value in self._objects if self._line else ():
            if value.uid not in self._left_out:
                ledger.put(value)
                yield
        ledger.catch_up_devices()
        cluster = _Cluster(Scheduler(ledger))
        yield from cluster.expect_ends()
        job_of = {pod.uid: number for number, job in enumerate(self._line) for pod in job.waiting}
        for pod in filter(None, map(ledger.pods.by_uid.get, self._arrivals)):
            cluster.scheduler.context.queue.info(pod).arrival = self._arrivals[pod.uid]
        unstarted, fixed, longest = set(job_of.values()), max(_deadlines(ledger)), _longest(ledger)
        horizon = max(fixed, ledger.now + longest)
        while unstarted and (now := cluster.due(horizon + _SETTLE_SECONDS)) != NEVER:
            for uid in cluster.step(now, keep_going):
                if uid in job_of:
                    self.starts[uid], horizon = now, max(horizon, now + longest)
                    unstarted.discard(job_of[uid])
            yield
            if self._is_coarse and not cluster.is_coarse:
                cluster.coarsen()
        self.is_complete = not self._left_out


def has_known_changes(ledger: Ledger) -> bool:
    """Whether anything is known to happen that could start a job which does not fit now."""
    if _longest(ledger) or max(_deadlines(ledger)) > ledger.now:
        return True
    return any(pod.node and _end(pod, ledger.now) != NEVER for pod in ledger.pods)


def _deadlines(ledger: Ledger) -> list[float]:
    """The present, and the times at which a window, a Reservation, a loan or a budget changes."""
    now, reservations = ledger.now, ledger.reservations.effective.values()
    budgets = filter(None, (each.budget for each in ledger.queues.by_name.values()))
    times = (
        *(each.ends for each in ledger.maintenance_windows),
        *(time for e in reservations if not e.status.ended for time in (e.starts, e.expires)),
        *(hold.start for hold in ledger.holds.values() if hold.start is not None),
        *(each.period_start(now) + each.period for each in budgets),
    )
    return [now, *(time for time in times if now < time < NEVER)]


def _longest(ledger: Ledger) -> float:
    """The longest time for which a pod that starts now may be safe from eviction."""
    queues = ledger.queues
    return max((*queues.min_runtime.values(), *queues.max_runtime.values()), default=0)


def _end(pod: Pod, now: float) -> float:
    """When it is gone. Of one that has outlived its end and its grace period, nothing is known."""
    if pod.finished:
        return NEVER
    if not pod.node:
        return pod.timing.deadline
    end = pod.expected_end if pod.deleted is None else pod.deleted
    return max(end, now) if now <= end + pod.timing.grace else NEVER


class _Cluster(SimulatedCluster):
    """Ends each pod in its time, and has its controller make the next."""

    def __init__(self, scheduler: Scheduler) -> None:
        super().__init__(scheduler)
        self.is_coarse = False
        self._ends: list[tuple[float, int, str]] = []
        self._victims: set[str] = set()
        self._began = self._last_end = self.ledger.now
        self._deadlines, self._idle_cycles = sorted(_deadlines(self.ledger)), 0
        self._successors = {each.uid: each.successors for each in self.ledger.workloads}
        self._serial = count(max((pod.version for pod in self.ledger.pods), default=0) + 1)

    def expect_ends(self) -> Iterator[None]:
        newest: dict[ObjectRef | None, float] = {}
        for pod in self.ledger.pods:
            self._expect_end(pod)
            if not pod.terminating:
                newest[pod.controller] = max(pod.created, newest.get(pod.controller, -NEVER))
            yield
        # Some controllers replace a victim at once, and others only when it has gone.
        for pod in (each for each in self.ledger.pods if each.deleted and each.record.eviction):
            if newest.get(pod.controller, -NEVER) < (pod.deleted or 0) - pod.timing.grace:
                self._victims.add(pod.uid)

    def coarsen(self) -> None:
        settings, self.is_coarse = self.ledger.settings, True
        off = settings.preemption.model_copy(update={"enabled": False})
        self.ledger.settings = settings.model_copy(update={"preemption": off})
        self.scheduler.context.reviews_queues = False

    def due(self, horizon: float) -> float:
        """When the next step is due. With no end to come, nothing counts beyond `horizon`."""
        now, end = self.ledger.now, self._ends[0][0] if self._ends else NEVER
        due = max(min(self.scheduler.next_cycle_at, end), now)
        if due > now and (self.is_coarse or self._idle_cycles > _MOST_IDLE_CYCLES):
            later = self._deadlines[bisect_right(self._deadlines, now) :][:1]
            due = min(end, self.ledger.next_deadline, *later)
        if not self._ends and due > max(horizon, self._last_end + _SETTLE_SECONDS):
            return NEVER
        step = max(_COARSE_STEP * (now - self._began), _SETTLE_SECONDS)
        return max(due, now + step) if self.is_coarse and due > now else due

    def step(self, now: float, keep_going: Callable[[], bool]) -> list[str]:
        """Advance to `now`, and run a cycle. Returns the UIDs of the pods that it has bound."""
        self._idle_cycles += now > self.ledger.now
        self.ledger.advance(now)
        while self._ends and self._ends[0][0] <= now:
            pod = self.read(Pod, heapq.heappop(self._ends)[2])
            if pod and not pod.finished:
                self._end_pod(pod)
            if not keep_going():
                return []
        bound = []
        for decision in self.scheduler.run_cycle(now, keep_going):
            # Nothing restarts here, so nothing would read a condition.
            if not isinstance(decision, decisions.UpdatePodCondition):
                self.carry_out(decision)
            if isinstance(decision, decisions.Bind):
                pod = self.read(Pod, decision.pod.uid)
                if pod and pod.node:
                    self._expect_end(pod)
                    self._idle_cycles = 0
                    bound.append(pod.uid)
        return bound

    def on_evicted(self, victim: decisions.Victim) -> None:
        pod = self.ledger.pods.by_uid[victim.pod.uid]
        if pod.deleted is not None and not self.ledger.now <= pod.expected_end <= pod.deleted:
            self._victims.add(pod.uid)
            self._expect_end(pod)

    def _expect_end(self, pod: Pod) -> None:
        if (end := _end(pod, self.ledger.now)) != NEVER:
            heapq.heappush(self._ends, (end, next(self._serial), pod.uid))

    def _end_pod(self, pod: Pod) -> None:
        self._last_end, self._idle_cycles = self.ledger.now, 0
        self.stop(pod, succeeded=pod.running)
        if pod.controller is None or pod.is_placeholder or self.ledger.now >= pod.timing.deadline:
            return
        if pod.running and self._successors.get(pod.controller.uid):
            self._successors[pod.controller.uid] -= 1
        elif pod.uid not in self._victims:
            return
        successor = self.replacement(pod, serial := next(self._serial))
        # One that has succeeded may still be there, under its name.
        name = f"{pod.name}-{serial}" if pod.running else pod.name
        self._expect_end(self.store(replace(successor, name=name)))
