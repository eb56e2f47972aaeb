"""A LeaderWorkerSet: a gang for each replica."""

from berth.kube.parse.positions import LWS
from berth.kube.parse.values import EMPTY, Json
from berth.kube.parse.workloads.roles import TEMPLATE, Roles, fields, role

_SPEC = {
    "startupPolicy": str,
    "leaderWorkerTemplate": {"size": int, "leaderTemplate": TEMPLATE, "workerTemplate": TEMPLATE},
}


def roles(raw: Json) -> Roles:
    spec = fields(raw, "spec", _SPEC)
    group = spec.get("leaderWorkerTemplate", EMPTY)
    worker, workers = group.get("workerTemplate", EMPTY), group.get("size", 1) - 1
    exclusive = f"{LWS}exclusive-topology" in (raw["metadata"].get("annotations") or EMPTY)
    late = exclusive or spec.get("startupPolicy") == "LeaderReady"
    return Roles(
        [
            role(raw, "leader", group.get("leaderTemplate", worker), 1),
            role(raw, "worker", worker, workers, first_rank=1, starts_late=late),
        ],
        {},
    )
