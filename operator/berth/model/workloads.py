"""A workload: an object of any kind that owns pods, and the pods that it is going to make."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from berth.model.gangs import NO_OPTIONS, GangOptions
from berth.model.objects import CustomObject, ObjectRef
from berth.model.times import NEVER
from berth.model.topology import Level

if TYPE_CHECKING:
    from berth.model.pods import Pod

REPLICATED = ("ReplicaSet", "ReplicationController", "StatefulSet")
"""The kinds of controller that replace any pod that goes."""
WATCHED_KINDS = frozenset(
    (
        *("Job", "JobSet", "TrainJob", "LeaderWorkerSet", "RayCluster", "RayJob"),
        *("PyTorchJob", "MPIJob", "TFJob", "XGBoostJob", "PaddleJob", "JAXJob"),
    )
)
"""Those that gangs may be inferred from, or that have a deadline. Others are read on demand."""

QueuePath = tuple[str, ...]
"""A queue's name, after the names of any of its ancestors that are given."""


class Role(NamedTuple):
    """The pods of one template."""

    name: str
    replicas: int
    minimum: int
    scheduler: str = ""
    options: GangOptions = NO_OPTIONS
    first_rank: int = 0
    """Not zero if its ranks go on from those of the role before it."""
    first_ordinal: int = 0
    unit_size: int = 0
    """The pods in each of its Jobs or multi-host replicas, if it has such."""
    whole_units: bool = False
    """A unit is of no use unless all of it runs."""
    exclusive: Level | None = None
    """The workload's controller keeps each unit in one domain of this level."""
    stage: str = ""
    """Roles of different stages do not run at the same time, so each stage is a gang."""
    starts_late: bool = False
    """Its pods are made only once others of the gang are bound."""
    has_followers: bool = False
    """The other pods of each unit are made only once its first is bound."""
    template: "Pod | None" = None
    """Set if some of its pods are late for either reason."""

    @property
    def late(self) -> int:
        """How many of its minimum are late."""
        return self.minimum if self.starts_late else self.counted_as(1)[1] * self.has_followers

    def is_late(self, ordinal: int) -> bool:
        return self.starts_late or (self.has_followers and ordinal > 0)

    def counted_as(self, ordinal: int) -> tuple[str, int]:
        """The name and the minimum of the pods that are made together with this one."""
        if not self.has_followers:
            return self.name, self.minimum
        firsts = self.minimum // max(self.unit_size, 1)
        return (f"{self.name} followers", self.minimum - firsts) if ordinal else (self.name, firsts)


class Position(NamedTuple):
    """Where a pod stands in its workload, by its own labels and owner references."""

    owner: ObjectRef | None = None
    """The key of the workload whose pods would be its gang."""
    owner_uid: str = ""
    role: str = ""
    ordinal: int | None = None
    """From its index label."""
    unit: int | None = None
    """The number of its Job or multi-host replica, each with its own ordinals, or sub-group."""
    run: str = ""
    """Tells apart the gangs of one workload: its replicas, or its restarts."""
    earlier_run: str | None = None
    """The run that this one restarts."""
    exclusive: Level | None = None
    """The controller keeps the whole run in one domain of this level."""
    unit_exclusive: Level | None = None
    roles: tuple[Role, ...] = ()
    """Set if the pod itself states the size of its run."""
    unit_ranks: tuple[int, int] | None = None
    """If units are runs of ranks, their length and the rank from which they are counted."""


NO_POSITION = Position()


@dataclass(frozen=True, slots=True, kw_only=True)
class Workload(CustomObject):
    api_version: str
    kind: str
    schedulers: frozenset[str]
    """The scheduler names in its spec and pod templates."""
    queue: str = ""
    optional_queues: tuple[QueuePath, ...] = ()
    """As a pod's."""
    options: GangOptions = NO_OPTIONS
    roles: tuple[Role, ...] = ()
    roles_problem: str = ""
    """Why its roles cannot be read. `problem` is about its annotations."""
    parent: ObjectRef | None = None
    """The key of the workload that controls it."""
    active_deadline: float = NEVER
    """How many seconds after `started` its pods are ended."""
    started: float | None = None
    will_replace: float = 0
    """How many more evicted pods it is known to make anew."""
    successors: int = field(default=0, compare=False)
    """How many more pods it will make, one for each that succeeds."""
    finished: Mapping[str, int] = field(default_factory=dict, compare=False)
    """By role, how many pods of its minimum need never be made again."""

    @property
    def has_a_say(self) -> bool:
        """Whether it may bear on its pods at all."""
        return bool(self.roles or self.problem or self.roles_problem) or self.options != NO_OPTIONS

    @property
    def key(self) -> ObjectRef:
        return workload_key(self.api_version, self.kind, self.namespace, self.name)


def workload_key(api_version: str, kind: str, namespace: str, name: str) -> ObjectRef:
    """Labels name a pod's workload without its UID."""
    return ObjectRef(namespace, name, "", kind, api_version)
