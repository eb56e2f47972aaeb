"""Limits on the total size of a pod's placement rules. Per-list limits alone would multiply."""

from berth.kube.parse.values import Invalid, Json

# A term may cost a pass over all pods, a requirement one over all nodes, a value an index entry.
_LIMITS = {"terms about other pods": 16, "requirements": 128, "values and namespaces": 10_000}
_REQUIREMENTS = ("matchLabels", "matchExpressions", "matchFields")
_LABEL_KEYS = ("matchLabelKeys", "mismatchLabelKeys")


def check_rules(spec: Json) -> None:
    rules = [spec.get("affinity"), spec.get("topologySpreadConstraints")]
    if not any(rules):
        return
    counts = dict.fromkeys(_LIMITS, 0)
    _count(rules, counts)
    for what, limit in _LIMITS.items():
        if counts[what] > limit:
            raise Invalid(
                f"its affinity and spread rules have {counts[what]} {what} in all, "
                f"and the limit is {limit}"
            )


def _count(value: object, counts: dict[str, int]) -> None:
    for each in value if isinstance(value, list) else ():
        _count(each, counts)
    for field, each in value.items() if isinstance(value, dict) else ():
        if field == "topologyKey":
            counts["terms about other pods"] += 1
        elif field in ("values", "namespaces"):
            counts["values and namespaces"] += len(each or ())
        elif field in _REQUIREMENTS or field in _LABEL_KEYS:
            counts["requirements"] += len(each or ())
        if not isinstance(each, str) and field not in ("values", "namespaces", "matchLabels"):
            _count(each, counts)
