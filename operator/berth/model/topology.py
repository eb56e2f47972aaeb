"""The levels of a cluster's network, and what a gang asks of them."""

from dataclasses import dataclass, field
from typing import NamedTuple

from berth.model.objects import CustomObject
from berth.model.selectors import Labels, Selector


class Level(NamedTuple):
    """A level as a gang names it: by a node label, an alias or a tier's name, or else by tier."""

    name: str = ""
    topology: str = ""
    """The Topology to look in. Empty is any."""
    tier: int = 0

    def __str__(self) -> str:
        return self.name or f"tier {self.tier}"


class TopologyRule(NamedTuple):
    required: Level | None = None
    preferred: Level | None = None

    def __bool__(self) -> bool:
        return self.required is not None or self.preferred is not None

    def over(self, default: "TopologyRule") -> "TopologyRule":
        return TopologyRule(self.required or default.required, self.preferred or default.preferred)


ANYWHERE = TopologyRule()


@dataclass(frozen=True, slots=True, kw_only=True)
class Topology(CustomObject):
    """Berth's, Kueue's or KAI's."""

    levels: tuple[str, ...]
    """Node labels, widest first."""
    aliases: tuple[tuple[str, str], ...] = ()
    """Other names for them, each with its label."""


class HyperNodeMembers(NamedTuple):
    names: frozenset[str] = frozenset()
    patterns: tuple[str, ...] = ()
    selectors: tuple[Selector, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class HyperNode(CustomObject):
    """One domain in Volcano's topology. A lower tier is narrower."""

    tier: int
    tier_name: str = ""
    labels: Labels = field(default_factory=dict)
    nodes: HyperNodeMembers = HyperNodeMembers()  # noqa: RUF009
    children: HyperNodeMembers = HyperNodeMembers()  # noqa: RUF009
