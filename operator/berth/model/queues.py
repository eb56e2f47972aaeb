"""A queue: a team's share of the cluster. Queues form a tree."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import NamedTuple

from berth.model.flavors import ALL_NODES, QuotaScope
from berth.model.objects import CustomObject
from berth.model.resources import NOTHING, Resources
from berth.model.selectors import Selector
from berth.model.times import DAY, NEVER

_A_MONDAY = 4 * DAY
"""Periods count from 1970-01-05, so that a day begins at midnight UTC and a week on Monday."""


class QueueAmounts(NamedTuple):
    allocated: Resources
    pipelined: Resources
    pending: Resources
    share: Resources


class QueueStatus(NamedTuple):
    allocated: Resources
    pipelined: Resources
    pending: Resources
    share: Resources
    problem: str = ""
    warning: str = ""
    flavors: Mapping[str, QueueAmounts] = MappingProxyType({})

    @property
    def amounts(self) -> QueueAmounts:
        return QueueAmounts(self.allocated, self.pipelined, self.pending, self.share)


class Quota(NamedTuple):
    deserved: Resources = NOTHING
    limit: Resources = NOTHING


NO_QUOTA = Quota()


class UsageBudget(NamedTuple):
    period: float
    hours: Mapping[str, float]
    """By resource, in the ledger's units times hours."""

    def period_start(self, time: float) -> float:
        return (time - _A_MONDAY) // self.period * self.period + _A_MONDAY


class NodeGroupAffinity(NamedTuple):
    """A Volcano Queue's `affinity`."""

    required: Selector = ()
    preferred: frozenset[str] = frozenset()
    avoided: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True, kw_only=True)
class Queue(CustomObject):
    parent: str = ""
    deserved: Resources = field(default_factory=dict)
    limit: Resources = field(default_factory=dict)
    """Only the resources named are limited, and a limit may be zero."""
    scoped: Mapping[QuotaScope, Quota] = field(default_factory=dict)
    """The same for single flavors and node groups. There, it may deserve zero too."""
    weight: int = 1
    reclaimable: bool = True
    min_runtime: float | None = None
    max_runtime: float = NEVER
    movable: bool | None = None
    budget: UsageBudget | None = None
    affinity: NodeGroupAffinity | None = None
    namespaces: frozenset[str] | None = None
    closed: bool = False
    ignored: tuple[str, ...] = ()
    """The fields that are set and that Berth does not honour."""
    status: QueueStatus | None = field(default=None, compare=False)
    foreign_status: bool = field(default=False, compare=False)
    """Somebody other than Berth keeps its `allocated`."""

    def admits(self, namespace: str) -> bool:
        return self.namespaces is None or namespace in self.namespaces

    def quotas(self) -> Iterator[tuple[QuotaScope, Quota]]:
        yield ALL_NODES, Quota(self.deserved, self.limit)
        yield from self.scoped.items()

    def quota_in(self, flavor: str) -> Quota:
        """Its entry for the flavor. A resource that this does not name goes by the totals."""
        return self.scoped.get(QuotaScope(flavor), NO_QUOTA) if self.scoped else NO_QUOTA

    def deserved_in(self, flavor: str) -> Resources:
        return self.quota_in(flavor).deserved
