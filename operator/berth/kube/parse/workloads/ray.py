"""A RayCluster: the head, and a minimum for each group of workers."""

from berth.kube.parse.positions import RAY_HEAD
from berth.kube.parse.values import EMPTY, Json, checked_name
from berth.kube.parse.workloads.roles import TEMPLATE, Roles, fields, role

_SPEC = {
    "enableInTreeAutoscaling": bool,
    "headGroupSpec": {"template": TEMPLATE},
    "workerGroupSpecs": [
        {
            **dict.fromkeys(("replicas", "minReplicas", "maxReplicas", "numOfHosts"), int),
            **{"groupName": str, "suspend": bool, "template": TEMPLATE},
        }
    ],
}


def roles(raw: Json) -> Roles:
    spec = fields(raw, "spec", _SPEC)
    found = [role(raw, RAY_HEAD, spec.get("headGroupSpec", EMPTY).get("template", EMPTY), 1)]
    for each in spec.get("workerGroupSpecs", ()):
        least, hosts = each.get("minReplicas", 0), max(each.get("numOfHosts", 1), 1)
        wanted = max(each.get("replicas", 0), least)
        replicas = 0 if each.get("suspend") else min(wanted, each.get("maxReplicas", wanted))
        # The autoscaler sets `replicas` to all that it could use, which is no minimum.
        minimum = least if least or spec.get("enableInTreeAutoscaling") else replicas
        found.append(
            role(
                raw,
                checked_name(each.get("groupName", ""), "a worker group"),
                each.get("template", EMPTY),
                replicas * hosts,
                minimum=minimum * hosts,
                unit_size=hosts if hosts > 1 else 0,
                whole_units=hosts > 1,
            )
        )
    return Roles(found, {})
