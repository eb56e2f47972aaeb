"""What is replayed: nodes, flavors, queues, and jobs with their arrivals and run times."""

import random
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from berth.model.flavors import Flavor
from berth.model.objects import KindKey, Node, Object, Unavailable
from berth.model.pods import Pod
from berth.model.queues import Queue
from berth.model.resources import CPU, DEVICE_CLASS, MEMORY, MILLI, PODS, Resources, total
from berth.model.times import NEVER
from berth.model.topology import ANYWHERE, TopologyRule

GPU = "nvidia.com/gpu"
MODEL, RACK = "replay.berth.dev/model", "replay.berth.dev/rack"
"""The labels by which a listed job chooses its nodes."""
_PODS_A_NODE = 110
_COUNTS_GPUS = re.compile(f".*/gpu|{re.escape(DEVICE_CLASS)}.*gpu.*")


class Member(NamedTuple):
    """One pod of a listed job."""

    cpu_milli: int
    memory_mib: int
    gpus: int
    models: frozenset[str] = frozenset()
    """The GPU models that it may run on; none means any."""
    share: int = MILLI
    """The thousandths of each GPU that it needs. Only `shares` reads it."""
    rack: str = ""
    """The rack that it must run in, if any."""

    @property
    def requests(self) -> Resources:
        return _amounts(self.cpu_milli, self.memory_mib, self.gpus, 1)


class Present(NamedTuple):
    """One pod of a job in a live cluster."""

    pod: Pod
    duration: float
    """From its start, which may be past. NEVER for a pod that runs until it is deleted."""


@dataclass(frozen=True, slots=True)
class Job:
    """A pod or a gang. Listed members start and end together; present pods each by themselves."""

    name: str
    members: tuple[Member, ...]
    submitted: float
    duration: float
    stated: float
    """The run time that the scheduler is told, or NEVER."""
    queue: str = ""
    priority: int = 0
    movable: bool | None = None
    """None leaves it to its queue. A gang is never moved."""
    topology: TopologyRule = ANYWHERE
    recorded_wait: float | None = field(default=None, compare=False)
    """How long it waited in the cluster that was recorded."""
    present: tuple[Present, ...] = ()
    """A job of a live cluster has these, and no members."""

    @property
    def is_gang(self) -> bool:
        return len(self.members) + len(self.present) > 1

    @property
    def is_running(self) -> bool:
        """Whether it had started before the replay."""
        return any(each.pod.node for each in self.present)

    @property
    def requests(self) -> list[Resources]:
        """Those of each pod."""
        listed = [member.requests for member in self.members]
        return listed or [each.pod.requests for each in self.present]

    def size(self, resource: str) -> int:
        return sum(each.get(resource, 0) for each in self.requests)

    def work(self, resource: str) -> float:
        """The amount times the seconds that it needs. A pod that never ends counts for none."""
        if not self.present:
            return self.size(resource) * self.duration
        ending = (each for each in self.present if each.duration != NEVER)
        return sum(pod.requests.get(resource, 0) * duration for pod, duration in ending)

    def joined(self, other: "Job") -> "Job":
        """One gang, which arrives with the later of the two and runs as long as the longer."""
        submitted, wait = max(self.submitted, other.submitted), None
        if self.recorded_wait is not None and other.recorded_wait is not None:
            starts = self.submitted + self.recorded_wait, other.submitted + other.recorded_wait
            wait = max(starts) - submitted
        return replace(
            self,
            members=self.members + other.members,
            submitted=submitted,
            duration=max(self.duration, other.duration),
            stated=max(self.stated, other.stated),
            recorded_wait=wait,
        )

    def overstated(self, factor: float) -> "Job":
        present = []
        for pod, duration in self.present:
            timing = pod.timing._replace(runtime=pod.timing.runtime * factor)
            present.append(Present(replace(pod, timing=timing), duration))
        return replace(self, stated=self.stated * factor, present=tuple(present))


class LeftOut(NamedTuple):
    """Jobs that are not replayed, or that never start."""

    name: str
    cause: str
    jobs: int = 1
    """A range of a Slurm array stands for several."""
    message: str = ""


class History(NamedTuple):
    """What a file says of its jobs."""

    jobs: tuple[Job, ...]
    left_out: tuple[LeftOut, ...] = ()
    notes: tuple[str, ...] = ()


class Surroundings(NamedTuple):
    """What a live cluster has besides its nodes, queues, flavors and Berth's jobs."""

    objects: tuple[Object, ...]
    devices: Resources
    """What DRA devices add to the nodes' allocatable, in all."""
    unavailable: Mapping[KindKey, Unavailable]


@dataclass(frozen=True)
class Workload:
    name: str
    nodes: tuple[Node, ...]
    jobs: tuple[Job, ...]
    queues: tuple[Queue, ...] = ()
    flavors: tuple[Flavor, ...] = ()
    live: Surroundings | None = None
    left_out: tuple[LeftOut, ...] = ()
    """Those that its source already rules out."""
    notes: tuple[str, ...] = ()
    """What has been assumed."""

    @property
    def is_present(self) -> bool:
        """Whether its jobs are those of a live cluster, and not of a list."""
        return bool(self.jobs and self.jobs[0].present)

    @property
    def models(self) -> set[str]:
        return {node.labels.get(MODEL, "") for node in self.nodes} - {""}

    def capacity(self, resource: str) -> int:
        devices = self.live.devices.get(resource, 0) if self.live else 0
        return devices + sum(node.allocatable.get(resource, 0) for node in self.nodes)

    @cached_property
    def resource(self) -> str:
        """What utilisation and the size of a job are measured in: the GPU most asked for."""
        asked = total(each for job in self.jobs for each in job.requests)
        gpus = filter(_COUNTS_GPUS.fullmatch, asked)
        return max(filter(self.capacity, gpus), key=asked.__getitem__, default=CPU)

    def overstated(self, most: float, seed: int) -> "Workload":
        """Each stated run time is multiplied by its own factor, drawn evenly from 1 to `most`."""
        draw = random.Random(f"overstate {seed}").uniform
        jobs = (job.overstated(draw(1, most)) for job in self.jobs)
        return replace(self, jobs=tuple(jobs))

    def movable(self) -> "Workload":
        """A copy in which every job opts in to moves."""
        return replace(self, jobs=tuple(replace(job, movable=True) for job in self.jobs))

    def with_members(self, change: Callable[[Member], Member]) -> "Workload":
        jobs = (replace(job, members=tuple(map(change, job.members))) for job in self.jobs)
        return replace(self, jobs=tuple(jobs))

    def keeping(self, count: int) -> "Workload":
        """A copy with only `count` nodes, sampled at even steps through the list."""
        count = min(count, len(self.nodes))
        kept = (self.nodes[index * len(self.nodes) // count] for index in range(count))
        return replace(self, nodes=tuple(kept))


def on_any_model(member: Member) -> Member:
    return member._replace(models=frozenset())


def node(
    name: str, cpu_milli: int, memory_mib: int, gpus: int, model: str = "", rack: str = ""
) -> Node:
    labels = {MODEL: model} | ({RACK: rack} if rack else {})
    allocatable = _amounts(cpu_milli, memory_mib, gpus, _PODS_A_NODE)
    return Node(uid=f"node {name}", name=name, allocatable=allocatable, labels=labels)


def _amounts(cpu_milli: int, memory_mib: int, gpus: int, pods: int) -> Resources:
    amounts = {CPU: cpu_milli, MEMORY: memory_mib * 2**20, GPU: gpus * MILLI, PODS: pods}
    return {name: amount for name, amount in amounts.items() if amount}
