"""What is replayed: nodes, flavors, queues, and jobs with their arrivals and run times."""

import random
from dataclasses import dataclass, replace
from typing import NamedTuple

from berth.model.flavors import Flavor
from berth.model.objects import Node
from berth.model.queues import Queue
from berth.model.resources import CPU, MEMORY, MILLI, PODS, Resources

GPU = "nvidia.com/gpu"
MODEL = "model"
_PODS_A_NODE = 110


class Member(NamedTuple):
    """One pod of a job."""

    cpu_milli: int
    memory_mib: int
    gpus: int
    models: frozenset[str] = frozenset()
    """The GPU models that it may run on; none means any."""
    share: int = MILLI
    """The thousandths of each GPU that it needs. Only `shares` reads it."""

    @property
    def requests(self) -> Resources:
        return _amounts(self.cpu_milli, self.memory_mib, self.gpus, 1)


@dataclass(frozen=True, slots=True)
class Job:
    """A pod, or a gang whose members start and end together."""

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

    def size(self, resource: str) -> int:
        return sum(member.requests.get(resource, 0) for member in self.members)


@dataclass(frozen=True, slots=True)
class Workload:
    name: str
    nodes: tuple[Node, ...]
    jobs: tuple[Job, ...]
    queues: tuple[Queue, ...] = ()
    flavors: tuple[Flavor, ...] = ()

    def capacity(self, resource: str) -> int:
        return sum(node.allocatable.get(resource, 0) for node in self.nodes)

    @property
    def resource(self) -> str:
        """What utilisation and the size of a job are measured in."""
        return GPU if self.capacity(GPU) and any(job.size(GPU) for job in self.jobs) else CPU

    def overstated(self, most: float, seed: int) -> "Workload":
        """Each stated run time is multiplied by its own factor, drawn evenly from 1 to `most`."""
        draw = random.Random(f"overstate {seed}").uniform
        jobs = (replace(job, stated=job.stated * draw(1, most)) for job in self.jobs)
        return replace(self, jobs=tuple(jobs))

    def movable(self) -> "Workload":
        """A copy in which every job opts in to moves."""
        return replace(self, jobs=tuple(replace(job, movable=True) for job in self.jobs))

    def keeping(self, count: int) -> "Workload":
        """A copy with only `count` nodes, sampled at even steps through the list."""
        count = min(count, len(self.nodes))
        kept = (self.nodes[index * len(self.nodes) // count] for index in range(count))
        return replace(self, nodes=tuple(kept))


def node(name: str, cpu_milli: int, memory_mib: int, gpus: int, model: str = "") -> Node:
    allocatable = _amounts(cpu_milli, memory_mib, gpus, _PODS_A_NODE)
    return Node(uid=f"node {name}", name=name, allocatable=allocatable, labels={MODEL: model})


def _amounts(cpu_milli: int, memory_mib: int, gpus: int, pods: int) -> Resources:
    amounts = {CPU: cpu_milli, MEMORY: memory_mib * 2**20, GPU: gpus * MILLI, PODS: pods}
    return {name: amount for name, amount in amounts.items() if amount}
