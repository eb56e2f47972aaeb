"""Parse gangs in the formats of Berth, Volcano, scheduler-plugins and Koordinator."""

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
    json_annotation,
    positive,
    quote,
    written_by_others,
)
from berth.kube.wellknown import QUEUE
from berth.model.gangs import LARGEST_GANG, Gang, GangPhase, GangStatus
from berth.model.objects import PLUGINS, VOLCANO
from berth.model.selectors import Labels, int64
from berth.model.tasks import Membership

MOST_ROLES = 64

_KOORDINATOR = "gang.scheduling.koordinator.sh/"
_ANNOTATED = {
    "berth.dev/gang": "berth.dev/gang-min",
    f"{_KOORDINATOR}name": f"{_KOORDINATOR}min-available",
}
_QUOTA_KEYS = ("count/", "requests.", "limits.")
"""Volcano's controllers repeat `minResources` under the names that a ResourceQuota uses."""
_PLUGINS_GROUP = f"{PLUGINS}/pod-group"
_VOLCANO_GROUP = ("scheduling.k8s.io/group-name", f"{VOLCANO}/group-name")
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


def membership(labels: Labels, annotations: Json, namespace: str) -> Membership | None:
    if not (annotations or _PLUGINS_GROUP in labels):
        return None
    role = annotations.get("volcano.sh/task-spec") or labels.get("volcano.sh/task-spec", "")
    common: Json = {"role": role, **_topology(annotations)}
    for key, minimum_key in _ANNOTATED.items():
        if name := checked_name(annotations.get(key, ""), key):
            text = annotations.get(minimum_key)
            minimum = 0 if text is None else int64(text.strip()) or -1
            if minimum < 0:
                raise Invalid(f"annotation {minimum_key}: {quote(text)} is not a positive integer")
            linked = json_annotation(
                annotations.get(f"{_KOORDINATOR}groups") or "[]", [str], "gang groups"
            )
            if set(linked) - {f"{namespace}/{name}"}:
                raise Invalid("gangs that must start together with other gangs are not supported")
            return Membership(name, minimum=minimum, **common)
    if name := labels.get(_PLUGINS_GROUP, ""):
        return Membership(name, PLUGINS, **common)
    name = next(filter(None, map(annotations.get, _VOLCANO_GROUP)), "")
    return Membership(checked_name(name, "the group"), VOLCANO, **common) if name else None


def gang(raw: Json) -> Gang:
    group, spec, metadata = api_group(raw), raw.get("spec") or EMPTY, raw["metadata"]
    fields: Json = {}
    try:
        roles = spec.get("minTaskMember") or EMPTY
        at_most(MOST_ROLES, roles, "roles")
        roles = {checked_name(role, "a role"): count for role, count in roles.items() if count > 0}
        # As in Volcano, whose Job controller lists every replica here even if fewer are needed.
        wanted = sum(roles.values())
        if not 0 < spec.get("minMember", 0) < wanted:
            if wanted > LARGEST_GANG:
                raise Invalid(f"its roles need {wanted} members, and the limit is {LARGEST_GANG}")
            fields["role_minimums"] = roles
        asked = positive(spec.get("minResources"), "minResources")
        fields["min_resources"] = {k: n for k, n in asked.items() if not k.startswith(_QUOTA_KEYS)}
        queue = (metadata.get("labels") or EMPTY).get(QUEUE) or spec.get("queue", "")
        fields["queue"] = checked_name(queue, "the queue")
        fields |= _topology(metadata.get("annotations") or EMPTY)
        if spec.get("subGroupPolicy") or spec.get("networkTopology", EMPTY).get("mode") == "hard":
            raise Invalid("subGroupPolicy and a hard networkTopology are not supported")
    except Invalid as error:
        fields["problem"] = str(error)
    minimum = max(spec.get("minMember", 1), 1)
    owners = sorted(metadata.get("ownerReferences") or (), key=lambda o: not o.get("controller"))
    return Gang(
        **identity(raw),
        group=group,
        minimum=minimum,
        status=_gang_status(raw),
        owner=reference(owners[0], metadata["namespace"]) if owners else None,
        foreign_status=any(written_by_others(raw, "status", key) for key in _GANG_STATUS),
        **fields,
    )


def _topology(annotations: Json) -> Json:
    keys = {level: f"berth.dev/gang-topology-{level}" for level in ("required", "preferred")}
    return {
        f"{level}_topology": checked_name(annotations.get(key, ""), key)
        for level, key in keys.items()
    }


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
