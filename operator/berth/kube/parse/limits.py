"""Limits on a pod's placement rules as a whole. Those on each list would multiply."""

from collections.abc import Iterator

from berth.kube.parse.values import Invalid, Json

MOST_REQUIREMENTS = 128
MOST_VALUES = 10_000

_REQUIREMENTS = (
    *("matchLabels", "matchExpressions", "matchFields"),
    *("matchLabelKeys", "mismatchLabelKeys"),
)
_VALUES = ("values", "namespaces")


def check_rules(spec: Json) -> None:
    """Each requirement costs a pass over the nodes or the pods, and each value an index entry."""
    rules = [spec.get("affinity"), spec.get("topologySpreadConstraints")]
    if not any(rules):
        return
    sizes = list(_sizes(rules))
    for fields, limit, what in (
        (_REQUIREMENTS, MOST_REQUIREMENTS, "requirements"),
        (_VALUES, MOST_VALUES, "values and namespaces"),
    ):
        if (count := sum(size for field, size in sizes if field in fields)) > limit:
            raise Invalid(
                f"its affinity and spread rules have {count} {what} in all, "
                f"and the limit is {limit}"
            )


def _sizes(value: object) -> Iterator[tuple[str, int]]:
    if isinstance(value, list):
        for each in value:
            yield from _sizes(each)
    elif isinstance(value, dict):
        for field, each in value.items():
            if isinstance(each, list | dict):
                yield field, len(each)
                if field not in _VALUES:
                    yield from _sizes(each)
