"""A Job: one gang of the pods that run at a time."""

from berth.kube.parse.values import EMPTY, Json
from berth.kube.parse.workloads.roles import TEMPLATE, Roles, fields, role
from berth.model.selectors import int64

SPEC = {"parallelism": int, "completions": int, "template": TEMPLATE}


def roles(raw: Json) -> Roles:
    spec = fields(raw, "spec", SPEC)
    status = fields(raw, "status", {"succeeded": int, "failedIndexes": str})
    size, done = parallelism(spec), status.get("succeeded", 0)
    if "completions" in spec:
        left = spec["completions"] - done - _count(status.get("failedIndexes", ""))
    else:
        left = 0 if done else size  # A work queue gets no more pods once one has succeeded.
    pods = role(raw, "", spec.get("template", EMPTY), size)
    return Roles([pods], {"": size - max(left, 0)} if left < size else {})


def parallelism(spec: Json) -> int:
    most: int = spec.get("parallelism", 1)
    return max(min(most, spec.get("completions", most)), 0)


def _count(indexes: str) -> int:
    """The numbers in a list such as `1,3-5`."""
    ranges = ([int64(end) or 0 for end in each.split("-")] for each in indexes.split(",") if each)
    return sum(ends[-1] - ends[0] + 1 for ends in ranges)
