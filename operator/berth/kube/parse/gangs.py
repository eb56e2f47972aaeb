"""Which gang a pod names, and the PodGroups of Volcano, scheduler-plugins and Kubernetes."""

from berth.kube.parse import gang_options, schemas, selectors
from berth.kube.parse.gang_options import KOORDINATOR_PREFIX
from berth.kube.parse.reservation_annotations import reference
from berth.kube.parse.values import (
    EMPTY,
    Invalid,
    Json,
    api_group,
    at_most,
    checked,
    checked_name,
    identity,
    positive,
    positive_integer,
    written_by_others,
)
from berth.kube.wellknown import QUEUE
from berth.model.gangs import (
    LARGEST_GANG,
    Gang,
    GangOptions,
    GangPhase,
    GangStatus,
    Membership,
    SubGroupPolicy,
)
from berth.model.objects import KOORDINATOR_GANGS, KUBERNETES_GANGS, PLUGINS, VOLCANO
from berth.model.selectors import Labels
from berth.model.topology import ANYWHERE, Level, TopologyRule

MOST_ROLES = 64

_ANNOTATED = {
    "berth.dev/gang": "berth.dev/gang-min",
    f"{KOORDINATOR_PREFIX}name": f"{KOORDINATOR_PREFIX}min-available",
}
_QUOTA_KEYS = ("count/", "requests.", "limits.")
"""Volcano's controllers repeat `minResources` under the names that a ResourceQuota uses."""
_KOORDINATOR_LABEL = f"pod-group.{KOORDINATOR_GANGS}"
_GROUP_LABELS = {f"{PLUGINS}/pod-group": PLUGINS, _KOORDINATOR_LABEL: KOORDINATOR_GANGS}
_NAME_LABEL, _MINIMUM_LABEL = f"{_KOORDINATOR_LABEL}/name", f"{_KOORDINATOR_LABEL}/min-available"
_LABELS = frozenset((*_GROUP_LABELS, _NAME_LABEL))
_VOLCANO_GROUP = ("scheduling.k8s.io/group-name", f"{VOLCANO}/group-name")
_NETWORK = {"mode": str, "highestTierAllowed": int, "highestTierName": str}
_VOLCANO_TREE = {
    "networkTopology": _NETWORK,
    "subGroupPolicy": [
        {
            **{"name": str, "subGroupSize": int, "minSubGroups": int, "matchLabelKeys": [str]},
            **{"labelSelector": schemas.SELECTOR, "networkTopology": _NETWORK},
        }
    ],
}
_GANG_STATUS = {
    "phase": str,
    **dict.fromkeys(("running", "succeeded", "failed"), int),
    "conditions": [{"type": str, "message": str}],
}

PHASES = {
    VOLCANO: {
        GangPhase.REFUSED: "Pending",
        GangPhase.GATHERING: "Inqueue",
        GangPhase.SCHEDULING: "Inqueue",
        GangPhase.FAILED: "Inqueue",
        GangPhase.RUNNING: "Running",
        GangPhase.FINISHED: "Completed",
    },
    PLUGINS: {
        GangPhase.REFUSED: "Pending",
        GangPhase.GATHERING: "Pending",
        GangPhase.SCHEDULING: "Scheduling",
        GangPhase.FAILED: "Failed",
        GangPhase.RUNNING: "Running",
        GangPhase.FINISHED: "Finished",
    },
}
PHASES[KOORDINATOR_GANGS] = PHASES[PLUGINS]


def membership(labels: Labels, annotations: Json, spec: Json) -> Membership | None:
    """The gang that a pod names itself."""
    if not annotations and _LABELS.isdisjoint(labels) and "schedulingGroup" not in spec:
        return None
    role = annotations.get("volcano.sh/task-spec") or labels.get("volcano.sh/task-spec", "")
    for key, minimum_key in _ANNOTATED.items():
        if name := checked_name(annotations.get(key, ""), key):
            minimum = positive_integer(annotations.get(minimum_key), f"annotation {minimum_key}")
            return Membership(name, minimum=minimum, role=role)
    if name := (spec.get("schedulingGroup") or EMPTY).get("podGroupName", ""):
        return Membership(name, KUBERNETES_GANGS, role=role)
    for key, group in _GROUP_LABELS.items():
        if name := labels.get(key, ""):
            return Membership(name, group, role=role)
    if name := labels.get(_NAME_LABEL, ""):
        minimum = positive_integer(labels.get(_MINIMUM_LABEL), f"label {_MINIMUM_LABEL}")
        return Membership(name, minimum=minimum, role=role)
    name = next(filter(None, map(annotations.get, _VOLCANO_GROUP)), "")
    return Membership(checked_name(name, "the group"), VOLCANO, role=role) if name else None


def gang(raw: Json) -> Gang:
    spec = raw.get("spec") or EMPTY
    fields = _common(raw)
    try:
        fields["role_minimums"] = _role_minimums(spec)
        asked = positive(spec.get("minResources"), "minResources")
        fields["min_resources"] = {k: n for k, n in asked.items() if not k.startswith(_QUOTA_KEYS)}
        fields["queue"] = checked_name(fields["queue"] or spec.get("queue", ""), "the queue")
        tree = checked({key: spec.get(key) for key in _VOLCANO_TREE}, _VOLCANO_TREE, "spec")
        fields["options"] = _options(raw, _network(tree))
        fields["policies"] = _policies(tree.get("subGroupPolicy", []))
    except Invalid as error:
        fields["problem"] = str(error)
    return Gang(
        **fields,
        minimum=max(spec.get("minMember", 1), 1),
        status=_gang_status(raw),
        foreign_status=any(written_by_others(raw, "status", key) for key in _GANG_STATUS),
    )


def kubernetes_gang(raw: Json) -> Gang:
    """Kubernetes' own PodGroup, in any version. One with the `basic` policy has a minimum of 1."""
    spec, fields = raw.get("spec") or EMPTY, _common(raw)
    policy, mode = spec.get("schedulingPolicy") or EMPTY, spec.get("disruptionMode") or ""
    keys = (spec.get("schedulingConstraints") or EMPTY).get("topology") or ()
    try:
        rule = TopologyRule(Level(keys[0]["key"])) if keys else ANYWHERE
        fields["options"] = _options(raw, rule)
        for key in ("resourceClaims", "parentCompositePodGroupName"):
            if spec.get(key):
                raise Invalid(f"{key} is not supported")
    except Invalid as error:
        fields["problem"] = str(error)
    return Gang(
        **fields,
        minimum=(policy.get("gang") or EMPTY).get("minCount", 1),
        is_basic="gang" not in policy,
        can_preempt=spec.get("preemptionPolicy") != "Never",
        evicted_whole=mode == "PodGroup" or "all" in mode,
        status=_kubernetes_status(raw),
    )


def scheduled_condition(api_version: str) -> str:
    """The type of the condition that a scheduler sets on Kubernetes' PodGroup."""
    return (
        "PodGroupScheduled" if api_version.endswith("/v1alpha2") else "PodGroupInitiallyScheduled"
    )


def _common(raw: Json) -> Json:
    metadata = raw["metadata"]
    owners = sorted(metadata.get("ownerReferences") or (), key=lambda o: not o.get("controller"))
    return identity(raw) | {
        "group": api_group(raw),
        "api_version": raw["apiVersion"],
        "queue": (metadata.get("labels") or EMPTY).get(QUEUE, ""),
        "owner": reference(owners[0], metadata["namespace"]) if owners else None,
    }


def _options(raw: Json, topology: TopologyRule) -> GangOptions:
    """Berth's annotations go before the group's own field."""
    metadata = raw["metadata"]
    found = gang_options.options(EMPTY, metadata.get("annotations") or EMPTY, metadata["namespace"])
    return found._replace(topology=found.topology.over(topology))


def _role_minimums(spec: Json) -> dict[str, int]:
    roles = spec.get("minTaskMember") or EMPTY
    at_most(MOST_ROLES, roles, "roles")
    roles = {checked_name(role, "a role"): count for role, count in roles.items() if count > 0}
    wanted = sum(roles.values())
    # As in Volcano, whose Job controller lists every replica here even if fewer are needed.
    if 0 < spec.get("minMember", 0) < wanted:
        return {}
    if wanted > LARGEST_GANG:
        raise Invalid(f"its roles need {wanted} members, and the limit is {LARGEST_GANG}")
    return roles


def _network(holder: Json) -> TopologyRule:
    if (raw := holder.get("networkTopology")) is None:
        return ANYWHERE
    tier, name = raw.get("highestTierAllowed"), raw.get("highestTierName", "")
    return gang_options.network_topology(raw.get("mode", ""), tier, name)


def _policies(raw: list[Json]) -> tuple[SubGroupPolicy, ...]:
    at_most(MOST_ROLES, raw, "entries in subGroupPolicy")
    policies: list[SubGroupPolicy] = []
    for index, each in enumerate(raw):
        where, keys = f"subGroupPolicy[{index}]", each.get("matchLabelKeys", [])
        if not (keys or "labelSelector" in each):
            raise Invalid(f"{where} has neither labelSelector nor matchLabelKeys")
        at_most(MOST_ROLES, keys, f"matchLabelKeys in {where}")
        policy = SubGroupPolicy(
            checked_name(each.get("name") or str(index), where),
            selectors.selector(each.get("labelSelector", EMPTY), where),
            tuple(keys),
            max(each.get("subGroupSize", 1), 1),
            max(each.get("minSubGroups", 0), 0),
            _network(each),
        )
        if policy.size * max(policy.min_subgroups, 1) > LARGEST_GANG:
            raise Invalid(f"{where} needs more than the limit of {LARGEST_GANG} members")
        if any(policy.name == other.name for other in policies):
            raise Invalid(f"{where} has the name of an earlier entry")
        policies.append(policy)
    return tuple(policies)


def _kubernetes_status(raw: Json) -> GangStatus | None:
    wanted = scheduled_condition(raw["apiVersion"])
    conditions = (raw.get("status") or EMPTY).get("conditions") or ()
    if (found := next((each for each in conditions if each["type"] == wanted), None)) is None:
        return None
    if found["status"] == "True":
        return GangStatus(GangPhase.RUNNING)
    phase = GangPhase.SCHEDULING if found["reason"] == "Unschedulable" else GangPhase.REFUSED
    return GangStatus(phase, message=found.get("message", ""))


def _gang_status(raw: Json) -> GangStatus | None:
    try:
        status = checked(raw.get("status") or EMPTY, _GANG_STATUS, "status")
    except Invalid:
        return None  # It is about to be overwritten.
    phases = (
        phase for phase, word in PHASES[api_group(raw)].items() if word == status.get("phase")
    )
    refusals = (
        each for each in status.get("conditions") or () if each.get("type") == "Unschedulable"
    )
    if (phase := next(phases, None)) is None:
        return None
    running, succeeded, failed = (status.get(key, 0) for key in ("running", "succeeded", "failed"))
    return GangStatus(phase, running, succeeded, failed, next(refusals, EMPTY).get("message", ""))
