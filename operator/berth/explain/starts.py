"""Expected starts: the real cycle, run forward in virtual time on a copy of the cluster.

Pods end when they have said that they will, a pod with no run time never does, and nothing new
is submitted but the replacements of victims.
"""

import heapq
from collections.abc import Callable, Collection, Iterator
from itertools import count, islice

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

MOST_JOBS = 2000
"""Only this many, from the fronts of the queues, take part."""
_SETTLE_SECONDS = 60.0
"""How long the scheduler's own retries may take to act on a change."""
_NO_TIMEOUT = 36500.0 * DAY


class StartForecast:
    """Takes what it needs of the ledger at once. `steps` then does the work."""

    def __init__(
        self,
        ledger: Ledger,
        settings: Settings,
        line: Collection[JobView],
        arrivals: Arrivals,
        now: float,
    ) -> None:
        """`line` has the waiting jobs that `settings` serves, the fronts of the queues first."""
        self.starts: dict[str, float] = {}
        """By the UID of each waiting pod, as far as the steps have got."""
        self._line, self._arrivals = list(islice(line, MOST_JOBS)), arrivals
        self._left_out = {pod.uid for job in islice(line, MOST_JOBS, None) for pod in job.waiting}
        # No controller would detach a volume. Those in use are known from their pods.
        stores = (store for kind, store in ledger.stores.items() if kind is not VolumeAttachment)
        self._objects = [value for store in stores for value in store]
        # The members that a gang expects never come here, so their room must stay held.
        gangs = settings.gangs.model_copy(update={"hold_timeout": _NO_TIMEOUT})
        self._ledger = Ledger(settings.model_copy(update={"gangs": gangs}), now)
        self._ledger.unavailable = ledger.unavailable

    def steps(self, keep_going: Callable[[], bool]) -> Iterator[None]:
        """Yields whenever the caller may pause or stop. `keep_going` cuts a cycle short."""
        ledger = self._ledger
        for value in self._objects if self._line else ():
            if value.uid not in self._left_out:
                ledger.put(value)
                yield
        ledger.catch_up_devices()
        cluster = _Cluster(Scheduler(ledger))
        job_of = {pod.uid: number for number, job in enumerate(self._line) for pod in job.waiting}
        for pod in filter(None, map(ledger.pods.by_uid.get, self._arrivals)):
            cluster.scheduler.context.queue.info(pod).arrival = self._arrivals[pod.uid]
        unstarted, fixed, longest = set(job_of.values()), _last_deadline(ledger), _longest(ledger)
        horizon = max(fixed, ledger.now + longest)
        while unstarted and (now := cluster.due(horizon + _SETTLE_SECONDS)) != NEVER:
            for uid in cluster.step(now, keep_going):
                if uid in job_of:
                    self.starts[uid], horizon = now, max(horizon, now + longest)
                    unstarted.discard(job_of[uid])
            yield


def has_known_changes(ledger: Ledger) -> bool:
    """Whether anything is known to happen that could start a job which does not fit now."""
    if _longest(ledger) or _last_deadline(ledger) > ledger.now:
        return True
    return any(pod.node and _end(pod, ledger.now) != NEVER for pod in ledger.pods)


def _last_deadline(ledger: Ledger) -> float:
    """The last time at which a window, a Reservation, a loan or a budget changes."""
    now, reservations = ledger.now, ledger.reservations.effective.values()
    budgets = filter(None, (each.budget for each in ledger.queues.by_name.values()))
    times = (
        *(each.ends for each in ledger.maintenance_windows),
        *(time for e in reservations if not e.status.ended for time in (e.starts, e.expires)),
        *(hold.start for hold in ledger.holds.values() if hold.start is not None),
        *(each.period_start(now) + each.period for each in budgets),
    )
    return max((time for time in times if time != NEVER), default=now)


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
    """Ends each pod in its time, and has the victims replaced."""

    def __init__(self, scheduler: Scheduler) -> None:
        super().__init__(scheduler)
        self._ends: list[tuple[float, int, str]] = []
        self._victims: set[str] = set()
        self._last_end = self.ledger.now
        self._serial = count(max((pod.version for pod in self.ledger.pods), default=0) + 1)
        newest: dict[ObjectRef | None, float] = {}
        for pod in self.ledger.pods:
            self._expect_end(pod)
            if not pod.terminating:
                newest[pod.controller] = max(pod.created, newest.get(pod.controller, -NEVER))
        # Some controllers replace a victim at once, and others only when it has gone.
        for pod in (each for each in self.ledger.pods if each.record.eviction and each.deleted):
            if newest.get(pod.controller, -NEVER) < (pod.deleted or 0) - pod.timing.grace:
                self._victims.add(pod.uid)

    def due(self, horizon: float) -> float:
        """When the next step is due. The scheduler's timers alone count only up to `horizon`."""
        cycle = max(self.scheduler.next_cycle_at, self.ledger.now)
        if self._ends:
            return min(cycle, self._ends[0][0])
        return cycle if cycle <= max(horizon, self._last_end + _SETTLE_SECONDS) else NEVER

    def step(self, now: float, keep_going: Callable[[], bool]) -> list[str]:
        """Advance to `now`, and run a cycle. Returns the UIDs of the pods that it has bound."""
        self.ledger.advance(now)
        while self._ends and self._ends[0][0] <= now:
            pod = self.read(Pod, heapq.heappop(self._ends)[2])
            if pod and not pod.finished:
                self._end_pod(pod)
        bound = []
        for decision in self.scheduler.run_cycle(now, keep_going):
            # Nothing restarts here, so nothing would read a condition.
            if not isinstance(decision, decisions.UpdatePodCondition):
                self.carry_out(decision)
            if isinstance(decision, decisions.Bind):
                pod = self.read(Pod, decision.pod.uid)
                if pod and pod.node:
                    self._expect_end(pod)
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
        self._last_end = self.ledger.now
        self.stop(pod, succeeded=pod.running)
        if pod.uid in self._victims and pod.controller and not pod.is_placeholder:
            self._expect_end(self.store(self.replacement(pod, next(self._serial))))
