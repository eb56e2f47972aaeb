"""The Topology objects of Berth, Kueue and KAI, and Volcano's HyperNodes."""

import re

from berth.kube.parse import schemas, selectors
from berth.kube.parse.values import EMPTY, Invalid, Json, api_group, checked, identity, quote
from berth.model.topology import HyperNode, HyperNodeMembers, Topology

_TOPOLOGY = {"levels": [{"nodeLabel": str, "alias": str}]}
_SELECTOR = {
    "exactMatch": {"name": str},
    "regexMatch": {"pattern": str},
    "labelMatch": schemas.SELECTOR,
}
_HYPER_NODE = {"tier": int, "tierName": str, "members": [{"type": str, "selector": _SELECTOR}]}


def topology(raw: Json) -> Topology:
    fields: Json = identity(raw) | {"group": api_group(raw)}
    try:
        levels = checked(raw.get("spec") or EMPTY, _TOPOLOGY, "spec").get("levels", [])
        labels = tuple(each.get("nodeLabel", "") for each in levels)
        if not all(labels) or len(set(labels)) < len(labels):
            raise Invalid("each level needs a nodeLabel of its own")
    except Invalid as error:
        return Topology(**fields, levels=(), problem=str(error))
    aliases = tuple((each["alias"], each["nodeLabel"]) for each in levels if each.get("alias"))
    return Topology(**fields, levels=labels, aliases=aliases)


def hyper_node(raw: Json) -> HyperNode:
    fields: Json = identity(raw) | {"group": api_group(raw), "tier": 0}
    fields["labels"] = raw["metadata"].get("labels") or EMPTY
    try:
        spec = checked(raw.get("spec") or EMPTY, _HYPER_NODE, "spec")
        fields |= {"tier": spec.get("tier", 0), "tier_name": spec.get("tierName", "")}
        members = spec.get("members", [])
        fields |= {"nodes": _members(members, "Node"), "children": _members(members, "HyperNode")}
    except Invalid as error:
        fields["problem"] = str(error)
    return HyperNode(**fields)


def _members(members: list[Json], kind: str) -> HyperNodeMembers:
    found = [each.get("selector", EMPTY) for each in members if each.get("type") == kind]
    patterns = [each["regexMatch"].get("pattern", "") for each in found if "regexMatch" in each]
    for pattern in patterns:
        if "[:" in pattern:
            raise Invalid(
                f"the pattern {quote(pattern)} has a POSIX class; write one such as [0-9]"
            )
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise Invalid(f"the pattern {quote(pattern)} cannot be read: {error}") from None
    return HyperNodeMembers(
        frozenset(each["exactMatch"].get("name", "") for each in found if "exactMatch" in each),
        tuple(patterns),
        tuple(
            selectors.selector(e["labelMatch"], "labelMatch") for e in found if "labelMatch" in e
        ),
    )
