"""A LeaderWorkerSet makes a StatefulSet of leaders, and each leader one of workers."""

from collections.abc import Iterator

from berth.cli.manifests import shapes
from berth.cli.manifests.controllers import base
from berth.cli.manifests.controllers.base import Controller, Made, Wait
from berth.cli.manifests.defaults import Admission
from berth.kube.parse.positions import LEADER_WORKER_SET, LWS
from berth.kube.parse.values import EMPTY, InvalidField, Json

_STATEFUL_SET, _GROUP = ("apps/v1", "StatefulSet"), "spec.leaderWorkerTemplate"
_EXCLUSIVE, _SUBGROUP_EXCLUSIVE = f"{LWS}exclusive-topology", f"{LWS}subgroup-exclusive-topology"
_SPEC = {
    "replicas": int,
    "startupPolicy": shapes.one_of("LeaderCreated", "LeaderReady"),
    "leaderWorkerTemplate": {
        "size": int,
        "leaderTemplate": shapes.POD,
        "workerTemplate": shapes.POD,
        "subGroupPolicy": {
            "subGroupSize": int,
            "subGroupPolicyType": shapes.one_of("LeaderWorker", "LeaderExcluded"),
        },
        "volumeClaimTemplates": [shapes.CLAIM_TEMPLATE],
    },
}


def _expand(lws: Json, _: Admission) -> Iterator[Made]:
    yield lws
    metadata, spec = lws["metadata"], lws["spec"]
    group = spec["leaderWorkerTemplate"]
    size, claims = group.get("size", 1), group.get("volumeClaimTemplates", ())
    if not base.count(size, f"{_GROUP}.size"):
        raise InvalidField(f"{_GROUP}.size is 0, and it counts the leader")
    late = spec.get("startupPolicy") == "LeaderReady"
    late = late or _EXCLUSIVE in metadata.get("annotations", EMPTY)
    leaders = base.child(lws, _STATEFUL_SET, metadata["name"], {"spec": EMPTY})
    for index in range(base.count(spec.get("replicas", 1), "spec.replicas")):
        name = f"{metadata['name']}-{index}"
        leader = base.pod(leaders, name, 0, _template(lws, index, 0))
        yield from base.with_claims(leader, claims)
        workers = base.child(leader, _STATEFUL_SET, name, {"spec": EMPTY})
        wait = Wait((base.dependency("its leader", [leader]),) if late else ())
        for rank in range(1, size):
            worker = base.pod(workers, name, rank, _template(lws, index, rank))
            yield from base.after(wait, base.with_claims(worker, claims))


def _template(lws: Json, index: int, rank: int) -> Json:
    metadata, group = lws["metadata"], lws["spec"]["leaderWorkerTemplate"]
    template = group["workerTemplate"]
    template = template if rank else group.get("leaderTemplate", template)
    size, key = group.get("size", 1), f"{metadata['name']}-{index}"
    labels = {"name": metadata["name"], "group-index": index, "group-key": key}
    labels, annotations = labels | {"worker-index": rank}, {"size": size}
    own = metadata.get("annotations", EMPTY)
    levels = {name: own[name] for name in (_EXCLUSIVE, _SUBGROUP_EXCLUSIVE) if name in own}
    if level := levels.get(_EXCLUSIVE):
        template = base.exclusive(template, f"{LWS}group-key", key, level)
    policy = group.get("subGroupPolicy", EMPTY)
    if step := base.count(policy.get("subGroupSize", 0), f"{_GROUP}.subGroupPolicy.subGroupSize"):
        annotations["subgroup-size"] = step
        if rank or policy.get("subGroupPolicyType") != "LeaderExcluded":
            # A leader that is left over joins the first sub-group.
            number = max(rank - ((size - 1) % step == 0), 0) // step
            labels |= {"subgroup-index": number, "subgroup-key": f"{key}-{number}"}
            if level := levels.get(_SUBGROUP_EXCLUSIVE):
                template = base.exclusive(template, f"{LWS}subgroup-key", f"{key}-{number}", level)
    return base.marked(template, _prefixed(labels), _prefixed(annotations) | levels)


def _prefixed(marks: Json) -> Json:
    return {LWS + key: str(value) for key, value in marks.items()}


CONTROLLERS = {LEADER_WORKER_SET: Controller(_SPEC, _expand)}
