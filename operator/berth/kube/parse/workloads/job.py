"""A Job: one gang of the pods that run at a time."""

from berth.kube.parse.values import EMPTY, Json
from berth.kube.parse.workloads.roles import TEMPLATE, Roles, fields, role
from berth.model.selectors import int64
from berth.model.times import NEVER

SPEC = {"parallelism": int, "completions": int, "template": TEMPLATE}
_FAILURES = {
    **dict.fromkeys(("backoffLimit", "backoffLimitPerIndex"), int),
    "podFailurePolicy": {"rules": [{"action": str, "onPodConditions": [{"type": str}]}]},
}
_DEFAULT_BACKOFF_LIMIT = 6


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


def successors(raw: Json) -> int:
    spec, done = fields(raw, "spec", SPEC), fields(raw, "status", {"succeeded": int})
    return max(int(spec.get("completions", 0) - done.get("succeeded", 0) - parallelism(spec)), 0)


def will_replace(raw: Json) -> float:
    """An evicted pod counts as failed unless a rule ignores it, and the Job fails at its limit."""
    spec = fields(raw, "spec", _FAILURES)
    for rule in spec.get("podFailurePolicy", EMPTY).get("rules", ()):
        if any(each.get("type") == "DisruptionTarget" for each in rule.get("onPodConditions", ())):
            if rule.get("action") != "Count":
                return NEVER if rule.get("action") == "Ignore" else 0
            break
        if rule.get("action") in ("FailJob", "FailIndex"):
            return 0  # The exit code of an evicted pod may match it.
    failed = fields(raw, "status", {"failed": int}).get("failed", 0)
    limit = spec.get("backoffLimitPerIndex", spec.get("backoffLimit", _DEFAULT_BACKOFF_LIMIT))
    return max(int(limit - failed), 0)


def parallelism(spec: Json) -> int:
    most: int = spec.get("parallelism", 1)
    return max(min(most, spec.get("completions", most)), 0)


def _count(indexes: str) -> int:
    """The numbers in a list such as `1,3-5`."""
    ranges = ([int64(end) or 0 for end in each.split("-")] for each in indexes.split(",") if each)
    return sum(ends[-1] - ends[0] + 1 for ends in ranges)
