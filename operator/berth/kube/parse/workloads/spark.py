"""A SparkApplication. It is no gang, but says which executors `minResources` is for."""

from berth.kube.parse.values import EMPTY, Json
from berth.kube.parse.workloads.roles import TEMPLATE, Roles, fields, role

_RULES = {"nodeSelector": dict, "tolerations": list, "affinity": dict}
_SPEC = {"nodeSelector": dict, "executor": {"instances": int, "template": TEMPLATE, **_RULES}}


def roles(raw: Json) -> Roles:
    spec = fields(raw, "spec", _SPEC)
    executor = spec.get("executor", EMPTY)
    rules = {"nodeSelector": spec.get("nodeSelector")} if "nodeSelector" in spec else {}
    rules |= {key: executor[key] for key in _RULES if key in executor}
    pod_spec = fields(executor.get("template", EMPTY), "spec", _RULES) | rules
    count = executor.get("instances", 1)
    return Roles([role(raw, "executor", {"spec": pod_spec}, count, starts_late=True)], {})
