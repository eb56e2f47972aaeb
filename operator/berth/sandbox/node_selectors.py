"""Whether a NodeSelector admits a node. The scheduler has a matcher of its own."""

import re

from berth.kube.client.api import Json

INTEGER = re.compile(r"[+-]?[0-9]+")


def admits(selector: Json, node: Json) -> bool:
    return any(_matches(term, node["metadata"]) for term in selector["nodeSelectorTerms"])


def _matches(term: Json, metadata: Json) -> bool:
    labels, fields = metadata.get("labels", {}), {"metadata.name": metadata["name"]}
    results = [_holds(each, labels) for each in term.get("matchExpressions", [])]
    results += [_holds(each, fields) for each in term.get("matchFields", [])]
    return bool(results) and all(results)


def _holds(requirement: Json, facts: Json) -> bool:
    value, values = facts.get(requirement["key"]), requirement.get("values", [])
    match requirement["operator"]:
        case "In":
            return value in values
        case "NotIn":
            return value not in values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
        case "Gt":
            return _less(values[0], value)
        case "Lt":
            return _less(value, values[0])
    return False


def _less(left: str | None, right: str | None) -> bool:
    if left and right and INTEGER.fullmatch(left) and INTEGER.fullmatch(right):
        return int(left) < int(right)
    return False
