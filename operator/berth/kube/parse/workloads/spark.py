"""A SparkApplication. It is no gang, but says which executors `minResources` is for."""

from berth.kube.parse.values import EMPTY, Json
from berth.kube.parse.workloads.roles import TEMPLATE, Roles, fields, role
from berth.kube.parse.workloads.spark_conf import Properties

_RULES = {"nodeSelector": dict, "tolerations": list, "affinity": dict}
_SPEC = {
    "sparkConf": {str: str},
    "nodeSelector": dict,
    "dynamicAllocation": {"enabled": bool, "initialExecutors": int, "minExecutors": int},
    "executor": {"instances": int, "template": TEMPLATE, **_RULES},
}


def roles(raw: Json) -> Roles:
    spec = fields(raw, "spec", _SPEC)
    executor, properties = spec.get("executor", EMPTY), Properties(spec, "spec")
    template = fields(executor.get("template", EMPTY), "spec", _RULES)
    # Spark and then the operator's webhook add to the template's selector and tolerations.
    selector = template.get("nodeSelector", EMPTY) | properties.node_selector("executor")
    pod_spec = {
        "nodeSelector": selector | executor.get("nodeSelector", EMPTY),
        "tolerations": [*template.get("tolerations", ()), *executor.get("tolerations", ())],
        "affinity": executor.get("affinity") or template.get("affinity"),
    }
    count = properties.executors()
    return Roles([role(raw, "executor", {"spec": pod_spec}, count, starts_late=True)], {})
