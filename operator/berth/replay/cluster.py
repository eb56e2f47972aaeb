"""Simulate the API server, the kubelets and the controllers for the real scheduler."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import count

from berth.model.constraints import Constraints, NodeRules, Toleration
from berth.model.gangs import GangOptions, Membership
from berth.model.holds import Hold
from berth.model.moves import stand_in_for
from berth.model.objects import ObjectRef
from berth.model.pods import Pod
from berth.model.resources import Resources
from berth.model.selectors import Requirement
from berth.model.settings import Settings
from berth.model.tasks import ScheduledCondition, Timing
from berth.model.times import NEVER
from berth.replay.quota import empty_cluster
from berth.replay.workload import GPU, MODEL, RACK, Job, Member, Present, Workload
from berth.scheduler import decisions
from berth.scheduler.scheduler import Scheduler
from berth.scheduler.simulated_cluster import SimulatedCluster


@dataclass(slots=True, eq=False)
class Run:
    """One attempt at a job. After an eviction or a move the job is resubmitted."""

    job: Job
    saved: float = 0
    """The seconds of the job that earlier runs have done."""
    present: Present | None = None
    """Each pod of a present job has runs of its own, since it may start or be evicted alone."""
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
    placed: list[tuple[str, Resources]] = field(default_factory=list)
    """The node and the requests of each pod that was bound."""
    moved_to: str = ""
    """If its eviction was a move, the node that was held for its replacement."""
    condition: ScheduledCondition | None = None
    """Why it last had to wait."""

    @property
    def node(self) -> str:
        """Where its first pod ran."""
        return self.placed[0][0] if self.placed else ""

    @property
    def duration(self) -> float:
        return (self.present or self.job).duration

    @property
    def is_lost(self) -> bool:
        return self.evicted and not self.overran

    @property
    def is_resubmitted(self) -> bool:
        return self.evicted and (self.present is None or self.present.pod.controller is not None)

    def size(self, resource: str) -> int:
        return sum(requests.get(resource, 0) for _, requests in self.placed)

    def again(self) -> "Run":
        saved = self.saved + (self.end - self.start if self.overran else 0)
        return Run(self.job, saved, self.present)


class Cluster(SimulatedCluster):
    """A simulated cluster in which every write succeeds and is visible at once."""

    def __init__(
        self, workload: Workload, settings: Settings, start: float = 0, present: Iterable[Run] = ()
    ) -> None:
        ledger = empty_cluster(workload, settings, start)
        self.runs: dict[str, Run] = {}
        """By the UID of each pod that has not ended."""
        self._ends: list[tuple[float, int, Run | str]] = []
        """Of runs, and by UID of the pods that are no job's."""
        self._serial = count(1)
        self._controllers: dict[int, ObjectRef] = {}
        for pod in ledger.pods:
            if pod.node and not pod.finished:
                end = pod.expected_end if pod.expected_end > start else NEVER
                self._end_at(end if pod.deleted is None else pod.deleted, pod.uid)
        for run in present:
            assert run.present
            ledger.put(pod := _with_terms(run.present.pod, run.job))
            self._add(run, pod)
            if pod.node:
                self._start(run, pod.running_since, pod)
        # As after a restart, the scheduler takes up the holds that the pods' records show.
        super().__init__(Scheduler(ledger))

    @property
    def due(self) -> float:
        end = self._ends[0][0] if self._ends else NEVER
        return max(min(self.scheduler.next_cycle_at, end), self.ledger.now)

    @property
    def has_ends(self) -> bool:
        """Whether any pod is going to end."""
        return bool(self._ends)

    def submit(self, run: Run) -> Run:
        job = run.job
        if run.present:
            pod = self.replacement(_with_terms(run.present.pod, job), next(self._serial))
            self.ledger.put(self._add(run, pod))
            return run
        gang = None
        if job.is_gang:
            gang = Membership(f"gang-{next(self._serial)}", minimum=len(job.members))
        for member in job.members:
            self.ledger.put(self._add(run, self._pod(job, member, gang)))
        return run

    def remove(self, run: Run) -> None:
        while run.pods:
            uid = run.pods.pop().uid
            del self.runs[uid]
            self._stop(uid, succeeded=run.present is not None and not run.evicted)

    def advance(self, now: float) -> list[Run]:
        """Advance the clock to `now`, and return the runs that have ended."""
        self.ledger.advance(now)
        ended = []
        while self._ends and self._ends[0][0] <= now:
            if isinstance(run := heapq.heappop(self._ends)[2], str):
                self._stop(run)
            elif run.pods:
                self.remove(run)
                ended.append(run)
        return ended

    def cycle(self) -> None:
        now = self.ledger.now
        for decision in self.scheduler.run_cycle(now):
            self.carry_out(decision)
            match decision:
                case decisions.Bind(pod, hold) if run := self.runs.get(pod.uid):
                    self._on_bound(run, self.ledger.pods.by_uid[pod.uid], hold)
                case decisions.UpdatePodCondition(pod, status) if run := self.runs.get(pod.uid):
                    run.condition = status.condition
                    if status.condition.node:
                        run.held = min(run.held, now)

    def on_evicted(self, victim: decisions.Victim) -> None:
        """End the victim after its whole grace period, unless it finishes first."""
        pod, now = victim.pod, self.ledger.now
        run, gone = self.runs.get(pod.uid), now + pod.timing.grace
        if run is None:
            self._end_at(gone, pod.uid)
        elif gone < run.end:
            run.evicted, run.end = True, gone
            if victim.reason == "Moved":
                run.moved_to = self.ledger.holds[stand_in_for(pod.uid)].node
            else:
                run.overran = now >= run.start + pod.timing.max_runtime
            self._end_at(gone, run)

    def _add(self, run: Run, pod: Pod) -> Pod:
        run.pods.append(pod)
        run.condition = pod.condition
        self.runs[pod.uid] = run
        return pod

    def _pod(self, job: Job, member: Member, gang: Membership | None) -> Pod:
        serial = next(self._serial)
        pod = Pod(
            uid=str(serial),
            name=str(serial),
            namespace="default",
            version=serial,
            requests=member.requests,
            created=self.ledger.now,
            controllers=(self._controller(job),),
            movable=job.movable,
            constraints=Constraints(_node_rules(member)),
            scheduler=self.ledger.settings.scheduler_names[0],
            priority=job.priority,
            queue=job.queue,
            gang=gang,
            timing=Timing(job.stated, endless=False),
        )
        return replace(pod, options=GangOptions(job.topology)) if gang and job.topology else pod

    def _controller(self, job: Job) -> ObjectRef:
        """The same for all runs of a job. By identity, since two rows of a list may be equal."""
        name = f"job-{len(self._controllers)}"
        kind = ("Job", "batch/v1") if job.is_gang else ("ReplicaSet", "apps/v1")
        new = ObjectRef("default", name, name, *kind, controller=True)
        return self._controllers.setdefault(id(job), new)

    def _on_bound(self, run: Run, pod: Pod, hold: Hold) -> None:
        if pod.node:
            run.borrowed |= hold.allocation.borrowed_until != NEVER
            self._start(run, self.ledger.now, pod)

    def _start(self, run: Run, time: float, pod: Pod) -> None:
        run.placed.append((pod.node, pod.requests))
        if run.start == NEVER:
            run.start, run.end = time, time + run.duration - run.saved
            if pod.timing.deadline > time:
                run.end = min(run.end, pod.timing.deadline)
            self._end_at(run.end, run)

    def _end_at(self, time: float, what: Run | str) -> None:
        if time != NEVER:
            heapq.heappush(self._ends, (time, next(self._serial), what))

    def _stop(self, uid: str, *, succeeded: bool = False) -> None:
        if pod := self.read(Pod, uid):
            self.stop(pod, succeeded=succeeded)


def _with_terms(pod: Pod, job: Job) -> Pod:
    return pod if job.movable is None else replace(pod, movable=job.movable)


def _node_rules(member: Member) -> NodeRules:
    """A pod that asks for GPUs tolerates their taint, as ExtendedResourceToleration has it."""
    wanted = {MODEL: member.models, RACK: frozenset([member.rack]) - {""}}
    term = tuple(Requirement(key, "In", values) for key, values in wanted.items() if values)
    return NodeRules((term,) if term else None, (Toleration(GPU, "Exists"),) * bool(member.gpus))
