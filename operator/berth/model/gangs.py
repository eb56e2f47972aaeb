"""A gang: pods whose minimum is placed together or not at all."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple

from berth.model.objects import CustomObject, ObjectRef
from berth.model.resources import Resources

LARGEST_GANG = 10_000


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
    """A PodGroup, or a gang declared by its members' annotations, which has no UID."""

    minimum: int
    role_minimums: Mapping[str, int] = field(default_factory=dict)
    min_resources: Resources = field(default_factory=dict)
    queue: str = ""
    required_topology: str = ""
    preferred_topology: str = ""
    owner: ObjectRef | None = field(default=None, compare=False)
    status: GangStatus | None = field(default=None, compare=False)
    foreign_status: bool = field(default=False, compare=False)
    """Somebody other than Berth has written its status."""
