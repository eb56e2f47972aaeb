"""The annotations that shape a gang: Berth's, and those of Kueue, KAI, Volcano and Koordinator."""

from itertools import pairwise

from berth.kube.parse.values import (
    Invalid,
    Json,
    at_most,
    checked_name,
    json_annotation,
    positive_integer,
    quote,
)
from berth.model.gangs import LARGEST_GANG, NO_OPTIONS, GangKey, GangOptions, Segments
from berth.model.objects import VOLCANO
from berth.model.selectors import Labels, int64
from berth.model.topology import ANYWHERE, Level, TopologyRule

KOORDINATOR_PREFIX = "gang.scheduling.koordinator.sh/"
MIN_MEMBER = f"{VOLCANO}/group-min-member"

_BERTH, _KUEUE, _KAI = "berth.dev/", "kueue.x-k8s.io/podset-", "kai.scheduler/"
_NETWORK = "volcano.sh/network-topology-"
_PREFIXES = (_BERTH, _KUEUE, _KAI, _NETWORK, KOORDINATOR_PREFIX, MIN_MEMBER)
_RANK = f"{_BERTH}rank"
_SLICES = f"{_KUEUE}slice-required-topology-constraints"
_MOST_LINKED = 64
_MOST_LAYERS = 3


def options(labels: Labels, annotations: Json, namespace: str) -> GangOptions:
    if not (_RANK in labels or any(key.startswith(_PREFIXES) for key in annotations)):
        return NO_OPTIONS
    podset = _rule(annotations, f"{_KUEUE}required-topology", f"{_KUEUE}preferred-topology")
    podset_name = annotations.get(f"{_KUEUE}group-name") or labels.get(_KUEUE[:-1], "")
    subgroup = annotations.get(key := f"{_BERTH}subgroup") or (podset_name if podset else "")
    found = GangOptions(
        topology=_gang_topology(annotations),
        subgroup=checked_name(subgroup, key),
        subgroup_minimum=_count(annotations, f"{_BERTH}subgroup-min"),
        subgroup_topology=_berth_rule(annotations, "subgroup").over(podset),
        segments=_segments(annotations),
        rank=_rank(annotations.get(_RANK, labels.get(_RANK))),
        restarts=_restarts(annotations),
        linked=_linked(annotations, namespace),
        min_member=_count(annotations, MIN_MEMBER),
    )
    return NO_OPTIONS if found == NO_OPTIONS else found


def network_topology(mode: str, tier: int | None, tier_name: str) -> TopologyRule:
    """Volcano's. With no tier there is nothing to require, and the lowest is preferred."""
    if mode not in ("", "hard", "soft"):
        raise Invalid(f"the network topology mode {quote(mode)} is neither hard nor soft")
    if tier is not None and tier_name:
        raise Invalid("networkTopology has both highestTierAllowed and highestTierName")
    if mode == "soft" or (tier is None and not tier_name):
        return TopologyRule(preferred=Level(tier=1))
    return TopologyRule(Level(checked_name(tier_name, "highestTierName"), tier=tier or 0))


def _gang_topology(annotations: Json) -> TopologyRule:
    kai = _kai_rule(annotations, "topology")
    volcano = ANYWHERE
    if f"{_NETWORK}mode" in annotations or f"{_NETWORK}highest-tier" in annotations:
        tier = _count(annotations, f"{_NETWORK}highest-tier") or None
        volcano = network_topology(annotations.get(f"{_NETWORK}mode", ""), tier, "")
    return _berth_rule(annotations, "gang").over(kai).over(volcano)


def _segments(annotations: Json) -> tuple[Segments, ...]:
    if _SLICES in annotations:
        return _slice_layers(annotations[_SLICES])
    slices = _rule(annotations, f"{_KUEUE}slice-required-topology", "")
    for key, rule in (
        (f"{_BERTH}segment-size", _berth_rule(annotations, "segment")),
        (f"{_KUEUE}slice-size", slices),
        (f"{_KAI}segment-size", _kai_rule(annotations, "segment-topology")),
    ):
        size = _count(annotations, key)
        if rule:
            return (Segments(size, rule),)
        if size:
            raise Invalid(f"annotation {key} needs a topology for the segments")
    return ()


def _slice_layers(text: str) -> tuple[Segments, ...]:
    where = f"annotation {_SLICES}"
    layers = json_annotation(text, [{"topology": str, "size": int}], where)
    at_most(_MOST_LAYERS, layers, f"layers in {where}")
    if not all(each.get("topology") and each.get("size", 0) > 0 for each in layers):
        raise Invalid(f"{where}: each layer needs a topology and a positive size")
    if any(outer["size"] % inner["size"] for outer, inner in pairwise(layers)):
        raise Invalid(f"{where}: each size must divide the one before it")
    return tuple(
        Segments(each["size"], TopologyRule(Level(checked_name(each["topology"], where))))
        for each in layers
    )


def _berth_rule(annotations: Json, scope: str) -> TopologyRule:
    prefix = f"{_BERTH}{scope}-topology"
    return _rule(annotations, f"{prefix}-required", f"{prefix}-preferred")


def _kai_rule(annotations: Json, scope: str) -> TopologyRule:
    topology = checked_name(annotations.get(key := f"{_KAI}topology", ""), key)
    keys = (f"{_KAI}{scope}-{mode}-placement" for mode in TopologyRule._fields)
    rule = _rule(annotations, *keys)
    return TopologyRule._make(each and each._replace(topology=topology) for each in rule)


def _rule(annotations: Json, required: str, preferred: str) -> TopologyRule:
    names = (checked_name(annotations.get(key, ""), key) for key in (required, preferred))
    return TopologyRule._make(Level(name) if name else None for name in names)


def _count(annotations: Json, key: str) -> int:
    if (count := positive_integer(annotations.get(key), f"annotation {key}")) > LARGEST_GANG:
        raise Invalid(f"annotation {key}: {count} is above the limit of {LARGEST_GANG}")
    return count


def _rank(text: str | None) -> int | None:
    if text is None:
        return None
    if (rank := int64(text.strip())) is None or rank < 0:
        raise Invalid(f"{_RANK}: {quote(text)} is not a whole number")
    return rank


def _restarts(annotations: Json) -> bool:
    key = f"{_BERTH}gang-when-stuck"
    if (text := annotations.get(key, "wait")) not in ("wait", "restart"):
        raise Invalid(f"annotation {key}: {quote(text)} is neither wait nor restart")
    return bool(text == "restart")


def _linked(annotations: Json, namespace: str) -> tuple[GangKey, ...]:
    key = f"{KOORDINATOR_PREFIX}groups"
    names = json_annotation(annotations.get(key) or "[]", [str], f"annotation {key}")
    at_most(_MOST_LINKED, names, f"gangs in {key}")
    parts = (checked_name(name, key).rpartition("/") for name in names)
    return tuple(sorted({(first or namespace, name) for first, _, name in parts}))
