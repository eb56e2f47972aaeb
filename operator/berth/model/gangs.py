"""A gang: a tree of groups of pods, whose minimums are placed together or not at all."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple

from berth.model.objects import CustomObject, ObjectRef
from berth.model.resources import Resources
from berth.model.selectors import Selector
from berth.model.topology import ANYWHERE, TopologyRule

LARGEST_GANG = 10_000

GangKey = tuple[str, str]
"""Its namespace and name."""
Path = tuple[str, ...]
"""The names of a sub-group's ancestors and its own. The gang itself has the empty path."""


class SubGroup(NamedTuple):
    path: Path
    minimum: int = 0
    topology: TopologyRule = ANYWHERE
    optional: bool = False
    """The gang can run without it. If it runs, it has its minimum."""
    min_subgroups: int = 0
    """How many of its optional children must run."""
    is_segment: bool = False
    size: int = 0
    """How many members a segment has once all exist, if that is known."""


class Membership(NamedTuple):
    """A pod's place in a gang, and what the pod says of the gang if no PodGroup does."""

    name: str
    api_group: str = ""
    """That of the PodGroup with this name, if one defines the gang."""
    minimum: int = 0
    role: str = ""
    topology: TopologyRule = ANYWHERE
    subgroups: tuple[SubGroup, ...] = ()
    """Those that the pod is in, outermost first."""
    rank: int | None = None
    role_minimums: tuple[tuple[str, int], ...] = ()
    min_resources: tuple[tuple[str, tuple[tuple[str, int], ...]], ...] = ()
    """Those of its own PodGroup, by that one's name, if the gang is made of several."""
    namespace: str = ""
    """Set if the gang spans namespaces, to the one that it goes by."""
    workload: ObjectRef | None = None
    """The key of the workload that it is inferred from."""
    restarts: bool = False
    """When the gang is stuck, Berth may delete its members to move it."""


class Segments(NamedTuple):
    size: int
    """Zero stands for the workload's own unit."""
    topology: TopologyRule


class GangOptions(NamedTuple):
    """What the annotations of a pod, a PodGroup or a workload ask of whichever gang it has."""

    topology: TopologyRule = ANYWHERE
    subgroup: str = ""
    subgroup_minimum: int = 0
    subgroup_topology: TopologyRule = ANYWHERE
    segments: tuple[Segments, ...] = ()
    """Nested, outermost first."""
    rank: int | None = None
    restarts: bool = False
    linked: tuple[GangKey, ...] = ()
    """The gangs that must start together."""
    min_member: int = 0
    """Volcano's minimum for the pods of one owner."""

    def over(self, default: "GangOptions") -> "GangOptions":
        """These options, with the default's wherever they say nothing."""
        if default == NO_OPTIONS:
            return self
        merged = GangOptions._make(own or other for own, other in zip(self, default, strict=True))
        return merged._replace(topology=self.topology.over(default.topology), rank=self.rank)


NO_OPTIONS = GangOptions()


class SubGroupPolicy(NamedTuple):
    """Volcano's: the selected pods form one optional sub-group for each value of some labels."""

    name: str
    selector: Selector
    label_keys: tuple[str, ...]
    size: int
    min_subgroups: int
    topology: TopologyRule

    @property
    def parent(self) -> SubGroup:
        return SubGroup((self.name,), min_subgroups=self.min_subgroups)


class GangPhase(StrEnum):
    REFUSED = auto()
    GATHERING = auto()
    SCHEDULING = auto()
    RUNNING = auto()
    FINISHED = auto()
    FAILED = auto()


class GangStatus(NamedTuple):
    phase: GangPhase
    running: int = 0
    succeeded: int = 0
    failed: int = 0
    message: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Gang(CustomObject):
    """A PodGroup, or a gang that its members declare, which has no UID."""

    minimum: int
    role_minimums: Mapping[str, int] = field(default_factory=dict)
    min_resources: Resources = field(default_factory=dict)
    queue: str = ""
    options: GangOptions = NO_OPTIONS
    policies: tuple[SubGroupPolicy, ...] = ()
    is_basic: bool = False
    """It only groups its pods, so a gang may still be inferred for them."""
    can_preempt: bool = True
    evicted_whole: bool = False
    """Not even a member above the minimum may be evicted alone."""
    api_version: str = field(default="", compare=False)
    owner: ObjectRef | None = field(default=None, compare=False)
    status: GangStatus | None = field(default=None, compare=False)
    foreign_status: bool = field(default=False, compare=False)
    """Somebody other than Berth has written its status."""
