"""Drive a simulated cluster through a workload, in virtual time."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace

from berth.ledger.ledger import Ledger
from berth.model.settings import Settings
from berth.model.times import DAY, HOUR, NEVER
from berth.replay.cluster import Cluster, Run
from berth.replay.workload import Job, Workload

_EARLIEST_UNIX_TIME = 365 * DAY
_A_MONDAY = 4 * DAY
"""The scheduler's time at a list's time 0, so that every budget's period begins there."""
_MOST_CYCLES = 50


class Simulation:
    """A replay that can be stopped at any time, to look at its ledger and its scheduler.

    With `in_order`, the scheduler sees a job only when all that came before it have started.
    """

    def __init__(
        self,
        workload: Workload,
        settings: Settings,
        *,
        in_order: bool = False,
        finished: Callable[[], object] = lambda: None,
    ) -> None:
        first = min(job.submitted for job in workload.jobs)
        self.origin = _A_MONDAY if first < _EARLIEST_UNIX_TIME and not workload.is_present else 0
        """The ledger's time at the workload's time 0."""
        self._runs = [Run(job, present=each) for job in workload.jobs for each in job.present]
        self.cluster = Cluster(workload, settings, self.origin + first, self._runs)
        self.ledger, self.scheduler = self.cluster.ledger, self.cluster.scheduler
        self._in_order, self._finished = in_order, finished
        listed = (job for job in workload.jobs if not job.present)
        self._arrivals = deque(sorted(listed, key=lambda job: job.submitted))
        self._arrived: deque[Run] = deque()
        self._left = {id(job): len(job.present) or 1 for job in workload.jobs}
        """By job, how many of its runs have yet to end."""
        self._patience, self._last_booked = _patience(workload, settings), _last_booked(self.ledger)
        self._last_progress = self.ledger.now

    def run(self, until: float = NEVER) -> None:
        """Play all that happens up to and at a time of the workload's, or else to the end."""
        cluster, arrivals, arrived, runs = self.cluster, self._arrivals, self._arrived, self._runs
        while self._left:
            if arrived and not (self._in_order and runs and runs[-1].start == NEVER):
                runs.append(cluster.submit(arrived.popleft()))
                continue
            now = min(cluster.due, self.origin + arrivals[0].submitted if arrivals else NEVER)
            if self._is_over(now) or now > self.origin + until:
                break
            for run in cluster.advance(now):
                self._on_ended(run)
            while arrivals and self.origin + arrivals[0].submitted <= now:
                arrived.append(Run(arrivals.popleft()))
                self._last_progress = now
            if self._in_order or not arrived:
                cluster.cycle()
        if self.ledger.now < self.origin + until < NEVER:
            self.ledger.advance(self.origin + until)

    def runs(self) -> list[Run]:
        """The runs so far, in the workload's time. One that has not started starts at NEVER."""
        return [
            replace(
                run,
                held=run.held - self.origin,
                start=run.start - self.origin,
                end=run.end - self.origin,
            )
            for run in _merged([*self._runs, *self._arrived])
        ]

    def _on_ended(self, run: Run) -> None:
        if run.is_resubmitted:
            self._arrived.append(run.again())
            return
        self._last_progress = self.ledger.now
        self._left[id(run.job)] -= 1
        if not self._left[id(run.job)]:
            del self._left[id(run.job)]
            self._finished()

    def _is_over(self, next_event: float) -> bool:
        """Whether all that is left either runs for ever or will never start."""
        if self._arrivals or self.cluster.has_ends:
            return False
        waits = any(run.start == NEVER for run in self.cluster.runs.values())
        since = max(self._last_progress, self._last_booked)
        return not waits or next_event > since + self._patience


def simulate(
    workload: Workload, settings: Settings, *, in_order: bool, finished: Callable[[], object]
) -> list[Run]:
    simulation = Simulation(workload, settings, in_order=in_order, finished=finished)
    simulation.run()
    return simulation.runs()


class Probe:
    """Tries listed jobs, each alone on the empty cluster."""

    def __init__(self, workload: Workload, settings: Settings) -> None:
        self._cluster = Cluster(workload, settings)
        self.ledger = self._cluster.ledger
        self._tried: dict[Hashable, Run] = {}

    def attempt(self, job: Job) -> Run:
        if (shape := (job.members, job.queue, job.topology)) not in self._tried:
            cluster = self._cluster
            run = self._tried[shape] = cluster.submit(Run(job))
            for _ in range(_MOST_CYCLES):
                cluster.cycle()
                if run.start != NEVER or cluster.scheduler.next_cycle_at > cluster.ledger.now:
                    break
            cluster.remove(run)
        return self._tried[shape]

    def fits(self, job: Job) -> bool:
        return self.attempt(job).start != NEVER


def without_misfits(workload: Workload, settings: Settings) -> tuple[Workload, list[Job]]:
    """Separate listed jobs that do not fit the empty cluster: they would block a strict order."""
    probe, kept, misfits = Probe(workload, settings), list[Job](), list[Job]()
    for job in workload.jobs:
        (kept if job.present or probe.fits(job) else misfits).append(job)
    return replace(workload, jobs=tuple(kept)), misfits


def _patience(workload: Workload, settings: Settings) -> float:
    """How long a job can wait, with no pod due to end, and still start.

    The scheduler retries for ever, so the replay cannot wait until it has nothing to do.
    """
    periods = [
        period
        for queue in workload.queues
        for period in (queue.budget and queue.budget.period, queue.min_runtime, queue.max_runtime)
        if period and period != NEVER
    ]
    hold = settings.starvation.hold_after + settings.starvation.give_up_after
    return HOUR + 2 * hold + max(periods, default=0)


def _last_booked(ledger: Ledger) -> float:
    """When the last Reservation or maintenance window begins or ends."""
    times = [each for e in ledger.reservations.effective.values() for each in (e.starts, e.expires)]
    times += (each.ends for each in ledger.maintenance_windows)
    return max((each for each in times if each != NEVER), default=0)


def _merged(runs: Iterable[Run]) -> Iterable[Run]:
    """The pods of a present job that started and ended together make one run."""
    found: dict[Hashable, Run] = {}
    for run in runs:
        key = (id(run.job), run.start, run.end, run.evicted, run.overran) if run.present else run
        if first := found.get(key):
            run = replace(
                first,
                placed=first.placed + run.placed,
                held=min(first.held, run.held),
                borrowed=first.borrowed or run.borrowed,
                condition=first.condition or run.condition,
            )
        found[key] = run
    return found.values()
