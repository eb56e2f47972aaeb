"""Pods grouped into jobs, and each waiting job's position in its queue.

Here a job is what a user submitted: a gang, the pods of one workload, or a lone pod.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from berth.ledger import run_times
from berth.ledger.ledger import Ledger
from berth.model.holds import PipelineCause
from berth.model.objects import ObjectRef
from berth.model.pods import Pod
from berth.model.queues import Queue
from berth.model.resources import Resources, total
from berth.model.scheduler_status import Place, Places
from berth.model.tasks import UNKNOWN_QUEUE
from berth.model.text import natural_order
from berth.model.times import NEVER
from berth.scheduler.state.gang_info import get_gang_info
from berth.scheduler.state.heaps import SortKey

Arrivals = Mapping[str, int]
"""By UID, the order of pods that were created in the same second. The default is their version."""


@dataclass(slots=True)
class JobView:
    kind: str
    namespace: str
    name: str
    queue: str
    running: list[Pod] = field(default_factory=list)
    waiting: list[Pod] = field(default_factory=list)
    place: Place | None = None
    """That of its waiting pods, unless they could not start however much room were free."""

    @property
    def pods(self) -> list[Pod]:
        return [*self.running, *self.waiting]

    @property
    def state(self) -> str:
        return "running" if self.running else "waiting"

    @property
    def requests(self) -> Resources:
        return total(pod.requests for pod in self.pods)

    @property
    def created(self) -> float:
        return min(pod.created for pod in self.pods)

    @property
    def reason(self) -> str:
        """What its waiting pods say."""
        for pod in self.waiting:
            if said := pod.problem or pod.condition:
                return str(said.reason)
        return ""


class _Turn(NamedTuple):
    """The scheduling queue's order."""

    has_no_promise: bool
    sort_key: SortKey


class Jobs:
    """Groups the pods that are added to it. Adding is the costly part, so a caller may pause."""

    def __init__(self, ledger: Ledger, arrivals: Arrivals) -> None:
        self._ledger, self._arrivals = ledger, arrivals
        self._jobs: dict[Hashable, JobView] = {}
        self._turns: dict[Hashable, _Turn] = {}

    def add(self, pod: Pod) -> None:
        if pod.finished or pod.terminating or pod.is_placeholder:
            return
        ledger = self._ledger
        queue = _queue(ledger, pod)
        key = pod.gang_key or (pod.namespace, _workload(pod) or pod.uid, queue)
        if (job := self._jobs.get(key)) is None:
            kind, name = _title(ledger, pod)
            job = self._jobs[key] = JobView(kind, pod.namespace, name, queue)
        (job.running if pod.node else job.waiting).append(pod)
        if _is_in_line(ledger, pod):
            turn = self._turn(pod)
            self._turns[key] = min(turn, self._turns.get(key, turn))

    def views(self) -> list[JobView]:
        return list(self._jobs.values())

    def line(self) -> dict[str, JobView]:
        """Give each waiting job its position. Returns them by their first pod, fronts first."""
        found, lengths = [], Counter[str]()
        for key, turn in sorted(self._turns.items(), key=lambda each: each[1]):
            job = self._jobs[key]
            lengths[job.queue] += 1
            job.place = Place(job.queue, lengths[job.queue])
            found.append((lengths[job.queue], turn.sort_key.uid, job))
        return {uid: job for _, uid, job in sorted(found, key=lambda each: each[0])}

    def _turn(self, pod: Pod) -> _Turn:
        hold, key = pod.record.hold, pod.gang_key
        promised = hold is not None and (hold.cause is not PipelineCause.AHEAD or hold.will_evict)
        repairs = (
            key and pod.record.gang_started and not get_gang_info(self._ledger, key).at_minimum
        )
        arrival = self._arrivals.get(pod.uid, 0 if hold else pod.version)  # As after a restart.
        return _Turn(
            not promised, SortKey(not repairs, -pod.priority, pod.created, arrival, pod.uid)
        )


def group(ledger: Ledger, pods: Iterable[Pod], arrivals: Arrivals) -> Jobs:
    jobs = Jobs(ledger, arrivals)
    for pod in pods:
        jobs.add(pod)
    return jobs


def set_starts(jobs: Iterable[JobView], starts: Mapping[str, float]) -> None:
    """A job starts with the first of its waiting pods. `starts` is by their UIDs.

    One that has none there may have room held from a known time.
    """
    for job in jobs:
        if job.place:
            start = min(starts.get(pod.uid, NEVER) for pod in job.waiting)
            if start == NEVER:
                holds = (pod.record.hold for pod in job.waiting)
                start = min((e.start for e in holds if e and e.start is not None), default=NEVER)
            job.place = job.place._replace(start=start)


def published_place(job: JobView, places: Places) -> Place | None:
    found = (places[pod.uid] for pod in job.waiting if pod.uid in places)
    return min(found, key=lambda place: place.position, default=None)


def published_order(jobs: Iterable[JobView], places: Places) -> Arrivals:
    """The leader has seen the pods arrive, and a list shows only the second."""
    return {
        pod.uid: place.position - len(places) - 1
        for job in jobs
        if (place := published_place(job, places))
        for pod in job.waiting
    }


def in_display_order(jobs: Iterable[JobView]) -> list[JobView]:
    """By queue: those that only run, then the line, then those that are not in it."""

    def key(job: JobView) -> tuple[object, ...]:
        position = job.place.position if job.place else NEVER if job.waiting else 0
        return job.queue, position, job.namespace, natural_order(job.name)

    return sorted(jobs, key=key)


def owners(ledger: Ledger, pod: Pod) -> Iterator[ObjectRef]:
    """Every workload that the pod is known to belong to."""
    yield from (each for each in pod.controllers if each.controller)
    if pod.position.owner:
        yield pod.position.owner
    for each in (*run_times.owners(ledger, pod), *ledger.owner_of(pod)):
        if each and each.parent:
            yield each.parent


def _workload(pod: Pod) -> tuple[str, str] | None:
    """The kind and name of the pod's workload. A Deployment is listed after its ReplicaSet."""
    controllers = [each for each in pod.controllers if each.controller]
    found = pod.position.owner
    if found is None or found.kind == "ReplicaSet":
        found = controllers[-1] if controllers else None
    return (found.kind, found.name) if found else None


def _title(ledger: Ledger, pod: Pod) -> tuple[str, str]:
    gang, position = pod.gang, pod.position
    if gang and not gang.workload:
        return "PodGroup" if gang.api_group else "Gang", gang.name
    kind, name = _workload(pod) or ("Pod", pod.name)
    if (parent := ledger.owner_of(pod).parent) and parent.kind == "TrainJob":
        return parent.kind, parent.name
    is_one_of_several = gang and position.run and position.earlier_run is None
    return kind, f"{name}-{position.run}" if is_one_of_several else name


def _queue(ledger: Ledger, pod: Pod) -> str:
    """The one that a running pod is charged to, or that a waiting one asks for."""
    if ledger.queue_hidden_by(pod) and not pod.queue:
        return UNKNOWN_QUEUE
    knows_queues = (Queue, "berth.dev") not in ledger.unavailable
    charge = ledger.charges.get(pod.uid) if pod.node and knows_queues else None
    return charge.queue if charge else ledger.requested_queue(pod)


def _is_in_line(ledger: Ledger, pod: Pod) -> bool:
    if pod.problem or not pod.schedulable:
        return False
    queues, name = ledger.queues, ledger.requested_queue(pod)
    return queues.admits(name, pod.namespace) and name not in queues.problems
