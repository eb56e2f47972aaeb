"""Flavors, and the sets of nodes by which queues are charged."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from berth.model.objects import CustomObject, Node
from berth.model.selectors import Labels

DEFAULT_FLAVOR = "default"
"""That of the nodes that no Flavor matches."""
NODE_GROUP = "volcano.sh/nodegroup-name"

_CORDONED = "node.kubernetes.io/unschedulable"


class FlavorStatus(NamedTuple):
    nodes: int
    warning: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Flavor(CustomObject):
    node_labels: Labels
    status: FlavorStatus | None = field(default=None, compare=False)


class NodeSet(NamedTuple):
    """The nodes with one flavor, node group and set of taints. Each set is shared on its own."""

    flavor: str = DEFAULT_FLAVOR
    node_group: str = ""
    taints: frozenset[str] = frozenset()
    """The keys of those that keep pods off."""


PLAIN_NODES = NodeSet()


class QuotaScope(NamedTuple):
    """The nodes that a quota is for: one flavor, one of Volcano's node groups, or all."""

    flavor: str = ""
    node_group: str = ""

    def covers(self, nodes: NodeSet) -> bool:
        return self.flavor in ("", nodes.flavor) and self.node_group in ("", nodes.node_group)

    @property
    def suffix(self) -> str:
        """The words to put after an amount."""
        if self.node_group:
            return f" in node group {self.node_group}"
        return f" in flavor {self.flavor}" if self.flavor else ""


ALL_NODES = QuotaScope()


def matching(flavors: Iterable[Flavor], node: Node) -> list[Flavor]:
    """The node belongs to the first: the one with the most labels, and then by name."""
    found = (each for each in flavors if each.node_labels.items() <= node.labels.items())
    return sorted(found, key=lambda each: (-len(each.node_labels), each.name))


def node_set(flavors: Iterable[Flavor], node: Node) -> NodeSet:
    taints = {each.key for each in node.taints if each.effect != "PreferNoSchedule"}
    return NodeSet(
        next((each.name for each in matching(flavors, node)), DEFAULT_FLAVOR),
        node.labels.get(NODE_GROUP, ""),
        frozenset(taints | {_CORDONED} if node.cordoned else taints),
    )
