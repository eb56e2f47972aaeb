"""The domains of the cluster's topology, from node labels, Topology objects or HyperNodes."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from berth.ledger.index.node_table import Mask, NodeTable
from berth.ledger.ledger import Ledger
from berth.model.objects import Node
from berth.model.selectors import NAME, Requirement, matches
from berth.model.text import natural_order
from berth.model.topology import HyperNode, Level, Topology
from berth.placement import node_affinity

HOSTNAME = "kubernetes.io/hostname"

Ids = NDArray[np.intp]


class Domains(NamedTuple):
    """The domains of one level."""

    level: str
    ids: Ids
    """Each node's domain. Number 0 is for the nodes that are in none."""
    names: list[str]
    rows: Ids
    """One node of each domain."""

    def sums(self, values: NDArray[np.float64] | Mask) -> NDArray[np.float64]:
        return np.bincount(self.ids, values, len(self.names)).astype(np.float64, copy=False)


class Hierarchy(NamedTuple):
    """A level among those of its topology."""

    levels: tuple[Domains, ...]
    """Widest first."""
    depth: int

    @property
    def domains(self) -> Domains:
        return self.levels[self.depth]

    @property
    def wider(self) -> tuple[Domains, ...]:
        return self.levels[: self.depth]

    @property
    def narrowest(self) -> "Hierarchy | None":
        """The narrowest level inside this one, other than the nodes themselves."""
        inner = [
            n for n, each in enumerate(self.levels) if n > self.depth and each.level != HOSTNAME
        ]
        return Hierarchy(self.levels, inner[-1]) if inner else None


def hierarchy(ledger: Ledger, level: Level) -> Hierarchy:
    """A level that nothing defines is a bare node label, which no node may have."""
    return ledger.nodes.memo(level, partial(_resolve, ledger, level))


def of_label(nodes: NodeTable, label: str) -> Hierarchy:
    return Hierarchy((_by_path(nodes, (label,)),), 0)


def default(ledger: Ledger) -> tuple[Domains, ...]:
    """The levels that say which nodes are neighbours, for a gang that names none."""
    return hierarchy(ledger, Level(tier=1)).levels


def positions(nodes: NodeTable, levels: tuple[Domains, ...]) -> Ids:
    """Each node's place in the order of domains and then names, which keeps neighbours close."""

    def by_name() -> Ids:
        return _ranks(natural_order(name or "") for name in nodes.label(NAME).numbers)[
            nodes.label(NAME).ids
        ]

    keys = [_ranks(map(natural_order, each.names))[each.ids] for each in levels]
    return np.argsort(np.lexsort([nodes.memo("name order", by_name), *keys[::-1]]))


def _ranks(keys: Iterable[list[str]]) -> Ids:
    listed = list(keys)
    return np.argsort(sorted(range(len(listed)), key=listed.__getitem__))


def _resolve(ledger: Ledger, level: Level) -> Hierarchy:
    nodes = ledger.nodes
    topologies = sorted(ledger.topologies, key=lambda each: (each.group != "berth.dev", each.key))
    topologies = [each for each in topologies if level.topology in ("", each.name)]
    if level.topology and not topologies:
        return of_label(nodes, f"the Topology {level.topology}")
    if ledger.hyper_nodes and (tier := _tier_of(ledger, level)) is not None:
        return _of_hyper_nodes(ledger, tier)
    label = level.name or _label_of_tier(topologies, level.tier)
    label = next((n for each in topologies for alias, n in each.aliases if alias == label), label)
    listing = [each.levels for each in topologies if label in each.levels]
    if not listing:
        return of_label(nodes, label or str(level))
    # Where several list the label, a domain is the path through all their wider levels.
    wider = dict.fromkeys(each for levels in listing for each in levels[: levels.index(label)])
    path = tuple(dict.fromkeys((*wider, *listing[0][listing[0].index(label) :])))
    levels = tuple(_by_path(nodes, path[: end + 1]) for end in range(len(path)))
    return Hierarchy(levels, len(wider))


def _label_of_tier(topologies: list[Topology], tier: int) -> str:
    """Tier 1 is the narrowest level above the nodes."""
    for topology in topologies:
        if labels := [each for each in topology.levels if each != HOSTNAME]:
            return labels[-min(tier, len(labels))] if tier > 0 else HOSTNAME
    return ""


def _by_path(nodes: NodeTable, labels: tuple[str, ...]) -> Domains:
    """A node without the last label is in no domain. An empty value is a value."""

    def path(node: Node) -> tuple[str | None, ...] | None:
        return tuple(map(node.labels.get, labels)) if labels[-1] in node.labels else None

    def compute() -> Domains:
        codes = nodes.codes(path)
        names = ["/".join(v or '""' for v in each or () if v is not None) for each in codes.numbers]
        return _domains(labels[-1], codes.ids, names)

    return nodes.memo(("path", labels), compute)


def _domains(level: str, ids: Ids, names: list[str]) -> Domains:
    rows = np.zeros(len(names), np.intp)
    rows[ids] = np.arange(len(ids))
    return Domains(level, ids, names, rows)


def _tier_of(ledger: Ledger, level: Level) -> int | None:
    """A name stands for a tier unless it is a node label."""
    if not level.name:
        return level.tier
    if ledger.nodes.label(level.name).has_value.any():
        return None
    return max((e.tier for e in ledger.hyper_nodes if e.tier_name == level.name), default=None)


def _of_hyper_nodes(ledger: Ledger, wanted: int) -> Hierarchy:
    levels = ledger.nodes.memo(HyperNode, partial(_tiers, ledger))
    within = [depth for depth, (tier, _) in enumerate(levels) if tier <= wanted]
    if not within:
        return of_label(ledger.nodes, f"tier {wanted}")
    return Hierarchy(tuple(domains for _, domains in levels), within[0])


def _tiers(ledger: Ledger) -> list[tuple[int, Domains]]:
    """Highest first. A node's domain is the highest HyperNode above it, up to that tier."""
    nodes, found = ledger.nodes, list[tuple[int, Domains]]()
    hyper_nodes = sorted(ledger.hyper_nodes, key=lambda each: (each.tier, each.name))
    matching, masks = _pattern_matcher(nodes, hyper_nodes), dict[str, Mask]()
    ids, names = np.zeros(nodes.size, np.intp), [""]
    for index, each in enumerate(hyper_nodes):
        named = ((Requirement(NAME, "In", each.nodes.names),),) if each.nodes.names else ()
        mask = node_affinity.matching(nodes, (*named, *each.nodes.selectors)).copy()
        for pattern in each.nodes.patterns:
            mask[matching(pattern)] = True
        for child in hyper_nodes[:index] if any(each.children) else ():
            if _has_child(each, child):
                mask |= masks[child.name]
        masks[each.name], ids[mask] = mask, len(names)
        names.append(each.name)
        if index + 1 == len(hyper_nodes) or hyper_nodes[index + 1].tier != each.tier:
            level = each.tier_name or f"HyperNode of tier {each.tier}"
            found.append((each.tier, _domains(level, ids.copy(), names.copy())))
    return found[::-1]


def _has_child(parent: HyperNode, child: HyperNode) -> bool:
    names, patterns, selectors = parent.children
    return (
        child.name in names
        or any(re.search(each, child.name) for each in patterns)
        or any(matches(each, child.labels) for each in selectors)
    )


def _pattern_matcher(nodes: NodeTable, hyper_nodes: list[HyperNode]) -> Callable[[str], list[int]]:
    patterns = frozenset(pattern for each in hyper_nodes for pattern in each.nodes.patterns)
    rows: dict[str, list[int]] = {each: [] for each in patterns}
    for node_info in nodes if patterns else ():
        for pattern in _matched(node_info.name, patterns):
            rows[pattern].append(node_info.row)
    return rows.__getitem__


@lru_cache(maxsize=16384)  # Any node's change has the domains computed again.
def _matched(name: str, patterns: frozenset[str]) -> tuple[str, ...]:
    return tuple(each.pattern for each in _compiled(patterns) if each.search(name))


@lru_cache(maxsize=1)
def _compiled(patterns: frozenset[str]) -> list[re.Pattern[str]]:
    return list(map(re.compile, patterns))


def has_one_flavor_each(ledger: Ledger, level: Level) -> bool:
    """Whether no domain of the level spans flavors or node groups."""

    def compute() -> bool:
        found: dict[int, set[tuple[str, str]]] = {}
        ids = hierarchy(ledger, level).domains.ids
        for node_info in ledger.nodes:
            kind = node_info.node_set.flavor, node_info.node_set.node_group
            found.setdefault(int(ids[node_info.row]), set()).add(kind)
        return all(len(kinds) == 1 for domain, kinds in found.items() if domain)

    return ledger.nodes.memo((has_one_flavor_each, level), compute)
