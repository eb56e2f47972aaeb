"""A queue: a team's share of the cluster. Queues form a tree."""

from dataclasses import dataclass, field
from typing import NamedTuple

from berth.model.objects import CustomObject
from berth.model.resources import Resources


class QueueStatus(NamedTuple):
    allocated: Resources
    pipelined: Resources
    pending: Resources
    share: Resources
    problem: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Queue(CustomObject):
    parent: str = ""
    deserved: Resources = field(default_factory=dict)
    limit: Resources = field(default_factory=dict)
    """Only the resources named are limited, and a limit may be zero."""
    weight: int = 1
    reclaimable: bool = True
    namespaces: frozenset[str] | None = None
    closed: bool = False
    status: QueueStatus | None = field(default=None, compare=False)
    foreign_status: bool = field(default=False, compare=False)
    """Somebody other than Berth keeps its `allocated`."""

    def admits(self, namespace: str) -> bool:
        return self.namespaces is None or namespace in self.namespaces
