"""Expected starts: the real cycle, run forward in virtual time on a copy of the cluster.

Pods end when they have said that they will, a pod with no run time never does, and nothing new
is submitted but the replacements of victims.
"""

import heapq
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import count, islice

from berth.explain.jobs import JobView
from berth.ledger.ledger import Ledger
from berth.model.claims import ResourceClaim
from berth.model.holds import Hold
from berth.model.pods import Pod
from berth.model.record import NO_RECORD
from berth.model.settings import Settings
from berth.model.storage import PV, PVC, VolumeAttachment
from berth.model.times import DAY, NEVER
from berth.scheduler import decisions
from berth.scheduler.interpreter import Interpreter
from berth.scheduler.scheduler import Scheduler
from berth.scheduler.state.tie_breaks import TieBreaks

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
        tie_breaks: TieBreaks,
        now: float,
    ) -> None:
        """`line` has the waiting jobs that `settings` serves, the fronts of the queues first."""
        self.starts: dict[str, float] = {}
        """By the UID of each waiting pod, as far as the steps have got."""
        self._line, self._tie_breaks = list(islice(line, MOST_JOBS)), tie_breaks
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
        self._tie_breaks.apply(cluster.scheduler.context)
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


class _Cluster(Interpreter):
    """Plays the kubelets, and the controllers of workloads, volumes and claims."""

    def __init__(self, scheduler: Scheduler) -> None:
        super().__init__(scheduler)
        self._ends: list[tuple[float, str]] = []
        self._victims: set[str] = set()
        self._last_end = self.ledger.now
        self._versions = count(max((pod.version for pod in self.ledger.pods), default=0) + 1)
        for pod in self.ledger.pods:
            self._expect_end(pod)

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
            pod = self.read(Pod, heapq.heappop(self._ends)[1])
            if pod and not pod.finished:
                self._end_pod(pod)
        bound = []
        for decision in self.scheduler.run_cycle(now, keep_going):
            # Nothing restarts here, so nothing would read a condition.
            if not isinstance(decision, decisions.UpdatePodCondition):
                self.carry_out(decision)
            match decision:
                case decisions.Bind(Pod(uid=uid)) if (pod := self.read(Pod, uid)) and pod.node:
                    self._expect_end(pod)
                    bound.append(uid)
                case decisions.BindVolumes(_, hold):
                    self._provision(hold)
        return bound

    def create(self, decision: object) -> None:
        """A placeholder only shows others the room that the ledger holds already."""

    def on_evicted(self, victim: decisions.Victim) -> None:
        pod = self.ledger.pods.by_uid[victim.pod.uid]
        if pod.deleted is not None and not self.ledger.now <= pod.expected_end <= pod.deleted:
            self._victims.add(pod.uid)
            self._expect_end(pod)

    def _expect_end(self, pod: Pod) -> None:
        if (end := _end(pod, self.ledger.now)) != NEVER:
            heapq.heappush(self._ends, (end, pod.uid))

    def _end_pod(self, pod: Pod) -> None:
        usage, self._last_end = self.ledger.devices.usage, self.ledger.now
        claims = [usage.claims.by_uid[uid] for uid in usage.reserved_for[pod.uid]]
        replacement = None
        if pod.deleted is None:  # It stays, so that its gang does not count as broken.
            self.store(replace(pod, phase="Succeeded" if pod.node else "Failed"))
        else:
            self.drop(pod)
            if pod.uid in self._victims and pod.controller and not pod.is_placeholder:
                replacement = self._resubmitted(pod)
        for claim in claims:
            self._release(claim, pod, replacement)
        if replacement:
            self._expect_end(self.store(replacement))

    def _resubmitted(self, pod: Pod) -> Pod:
        return replace(
            pod,
            uid=f"{pod.uid}+",
            version=next(self._versions),
            created=self.ledger.now,
            node="",
            phase="Pending",
            ready=False,
            started=None,
            deleted=None,
            disruption_target=False,
            record=NO_RECORD,
            reservation_uid="",
            timing=pod.timing._replace(borrowed_until=NEVER),
        )

    def _release(self, claim: ResourceClaim, pod: Pod, replacement: Pod | None) -> None:
        if claim.owner_uid != pod.uid:
            self.store(claim.without([pod.uid]))
            return
        self.drop(claim)
        if replacement and not claim.for_extended:
            fresh = replace(claim, protected=True).without(claim.reserved_for)
            self.store(replace(fresh, uid=f"{claim.uid}+", owner_uid=replacement.uid))

    def _provision(self, hold: Hold) -> None:
        """Bind each claim at once, to the volume that was chosen or to a new one."""
        for ref, name, _ in hold.allocation.volumes:
            if (claim := self.read(PVC, ref.uid)) and not claim.bound:
                if not name:
                    name = f"pvc-{claim.uid}"
                    kind = self.ledger.storage.classes.get_by_key(claim.storage_class)
                    new = PV(uid=name, name=name, size=claim.size, labels={}, claim=ref)
                    self.store(replace(new, driver=kind.driver if kind else "", handle=name))
                self.store(replace(claim, volume=name, bound=True))
