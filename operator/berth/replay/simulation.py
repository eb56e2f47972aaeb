"""Simulate the API server, the kubelets and the job controller for the real scheduler."""

import heapq
from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from itertools import count

from berth.model.constraints import Constraints, NodeRules
from berth.model.gangs import Membership
from berth.model.holds import Hold
from berth.model.moves import stand_in_for
from berth.model.objects import ObjectRef
from berth.model.pods import Pod
from berth.model.selectors import Requirement
from berth.model.settings import Settings
from berth.model.tasks import Timing
from berth.model.times import NEVER
from berth.replay.quota import empty_cluster
from berth.replay.workload import MODEL, Job, Workload
from berth.scheduler import decisions
from berth.scheduler.interpreter import Interpreter
from berth.scheduler.scheduler import Scheduler

_EARLIEST_UNIX_TIME = 365 * 86400
_A_MONDAY = 4 * 86400
"""The scheduler's time at a list's time 0, so that every budget's period begins there."""


@dataclass(slots=True, eq=False)
class Run:
    """One attempt at a job. After an eviction or a move the job is resubmitted."""

    job: Job
    saved: float = 0
    """The seconds of the job that earlier runs have done."""
    pods: list[Pod] = field(default_factory=list)
    held: float = NEVER
    """When capacity was first held for it."""
    start: float = NEVER
    end: float = NEVER
    borrowed: bool = False
    evicted: bool = False
    overran: bool = False
    """It was evicted after its queue's maxRuntime. Only then is its progress kept: jobs that took
    turns and started from nothing would never end."""
    node: str = ""
    """Where its first pod ran."""
    moved_to: str = ""
    """If its eviction was a move, the node that was held for its replacement."""

    @property
    def is_lost(self) -> bool:
        return self.evicted and not self.overran

    def again(self) -> "Run":
        return Run(self.job, self.saved + (self.end - self.start if self.overran else 0))


def simulate(
    workload: Workload, settings: Settings, *, in_order: bool, finished: Callable[[], object]
) -> list[Run]:
    """With `in_order`, the scheduler sees a job only when all that came before it have started."""
    arrivals = deque(sorted(workload.jobs, key=lambda job: job.submitted))
    origin = _A_MONDAY if arrivals[0].submitted < _EARLIEST_UNIX_TIME else 0
    cluster, runs = _Cluster(workload, settings, origin + arrivals[0].submitted), list[Run]()
    arrived: deque[Run] = deque()
    left = len(arrivals)
    while left:
        if arrived and not (in_order and runs and runs[-1].start == NEVER):
            runs.append(cluster.submit(arrived.popleft()))
            continue
        now = min(cluster.due, origin + arrivals[0].submitted if arrivals else NEVER)
        assert now != NEVER, f"{left} jobs wait on an empty cluster that they fit"
        for run in cluster.advance(now):
            if run.evicted:
                arrived.append(run.again())
            else:
                left -= 1
                finished()
        while arrivals and origin + arrivals[0].submitted <= now:
            arrived.append(Run(arrivals.popleft()))
        if in_order or not arrived:
            cluster.cycle()
    for run in runs:
        run.held, run.start, run.end = run.held - origin, run.start - origin, run.end - origin
    return runs


def without_misfits(workload: Workload, settings: Settings) -> tuple[Workload, list[Job]]:
    """Separate the jobs that do not fit the empty cluster: they would block a strict order."""
    cluster, fitting = _Cluster(workload, settings), dict[Hashable, bool]()
    kept, misfits = list[Job](), list[Job]()
    for job in workload.jobs:
        if (shape := (job.members, job.queue)) not in fitting:
            run = cluster.submit(Run(job))
            cluster.cycle()
            fitting[shape] = run.start != NEVER
            cluster.remove(run)
        (kept if fitting[shape] else misfits).append(job)
    return replace(workload, jobs=tuple(kept)), misfits


class _Cluster(Interpreter):
    """A simulated cluster in which every write succeeds and is visible at once."""

    def __init__(self, workload: Workload, settings: Settings, start: float = 0) -> None:
        ledger = empty_cluster(workload, settings)
        ledger.advance(start)
        super().__init__(Scheduler(ledger))
        self._runs: dict[str, Run] = {}
        self._ends: list[tuple[float, int, Run]] = []
        self._serial = count(1)
        self._controllers: dict[int, ObjectRef] = {}

    @property
    def due(self) -> float:
        end = self._ends[0][0] if self._ends else NEVER
        return max(min(self.scheduler.next_cycle_at, end), self.ledger.now)

    def submit(self, run: Run) -> Run:
        job, size = run.job, len(run.job.members)
        gang = Membership(f"gang-{next(self._serial)}", minimum=size) if size > 1 else None
        for member in job.members:
            serial = next(self._serial)
            terms = ((Requirement(MODEL, "In", member.models),),) if member.models else None
            pod = Pod(
                uid=str(serial),
                name=str(serial),
                namespace="default",
                version=serial,
                requests=member.requests,
                created=self.ledger.now,
                controllers=() if gang else (self._controller(job),),
                movable=job.movable,
                constraints=Constraints(NodeRules(terms)),
                scheduler=self.ledger.settings.scheduler_names[0],
                priority=job.priority,
                queue=job.queue,
                gang=gang,
                timing=Timing(job.stated, endless=False),
            )
            run.pods.append(pod)
            self._runs[pod.uid] = run
            self.ledger.put(pod)
        return run

    def remove(self, run: Run) -> None:
        while run.pods:
            uid = run.pods.pop().uid
            del self._runs[uid]
            self.ledger.remove(Pod, uid)

    def advance(self, now: float) -> list[Run]:
        """Advance the clock to `now`, and return the runs that have ended."""
        self.ledger.advance(now)
        ended = []
        while self._ends and self._ends[0][0] <= now:
            if (run := heapq.heappop(self._ends)[2]).pods:
                self.remove(run)
                ended.append(run)
        return ended

    def cycle(self) -> None:
        now = self.ledger.now
        for decision in self.scheduler.run_cycle(now):
            self.carry_out(decision)
            match decision:
                case decisions.Bind(pod, hold):
                    self._on_bound(self._runs[pod.uid], hold)
                case decisions.UpdatePodCondition(pod, status) if status.condition.node:
                    run = self._runs[pod.uid]
                    run.held = min(run.held, now)

    def on_evicted(self, victim: decisions.Victim) -> None:
        """End the victim after its whole grace period, unless it finishes first."""
        pod, now = victim.pod, self.ledger.now
        run, gone = self._runs[pod.uid], now + pod.timing.grace
        if gone < run.end:
            run.evicted = True
            if victim.reason == "Moved":
                run.moved_to = self.ledger.holds[stand_in_for(pod.uid)].node
            else:
                run.overran = now >= run.start + pod.timing.max_runtime
            self._end(run, gone)

    def _controller(self, job: Job) -> ObjectRef:
        """The same for all runs of a job. By identity, since two rows of a list may be equal."""
        name = f"job-{len(self._controllers)}"
        new = ObjectRef("default", name, name, "ReplicaSet", "apps/v1", controller=True)
        return self._controllers.setdefault(id(job), new)

    def _on_bound(self, run: Run, hold: Hold) -> None:
        run.borrowed |= hold.allocation.borrowed_until != NEVER
        if run.start == NEVER:
            run.start, run.node = self.ledger.now, hold.node
            self._end(run, run.start + run.job.duration - run.saved)

    def _end(self, run: Run, time: float) -> None:
        run.end = time
        heapq.heappush(self._ends, (time, next(self._serial), run))
