"""Gangs and queues, in Berth's dialect and in Volcano's, scheduler-plugins' and Koordinator's."""

from typing import Any

from berth.kube.parse.values import (
    EMPTY,
    Invalid,
    Json,
    amounts,
    at_most,
    checked,
    embedded,
    identity,
    positive,
    quote,
)
from berth.model.gangs import LARGEST_GANG, Gang, GangPhase, GangStatus
from berth.model.pods import Membership
from berth.model.queues import Queue, QueueStatus
from berth.model.selectors import Labels, int64

VOLCANO = "scheduling.volcano.sh"
PLUGINS = "scheduling.x-k8s.io"
QUEUE = "berth.dev/queue"

MOST_ROLES = 64

_KOORDINATOR = "gang.scheduling.koordinator.sh/"
_ANNOTATED = {
    "berth.dev/gang": "berth.dev/gang-min",
    f"{_KOORDINATOR}name": f"{_KOORDINATOR}min-available",
}
_QUOTA_KEYS = ("count/", "requests.", "limits.")
"""Volcano's controllers repeat `minResources` under the names that a ResourceQuota uses."""
_VOLCANO_GROUP = ("scheduling.k8s.io/group-name", f"{VOLCANO}/group-name")
_VOLCANO_QUEUE = (f"{VOLCANO}/queue-name", "volcano.sh/queue-name")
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


def queue_name(labels: Labels, annotations: Json) -> str:
    names = (
        labels.get(QUEUE),
        *(annotations.get(key) or labels.get(key) for key in _VOLCANO_QUEUE),
    )
    return _name(next(filter(None, names), ""), "the queue")


def membership(labels: Labels, annotations: Json, namespace: str) -> Membership | None:
    role = annotations.get("volcano.sh/task-spec") or labels.get("volcano.sh/task-spec", "")
    common: Json = {"role": role, **_topology(annotations)}
    for key, minimum_key in _ANNOTATED.items():
        if name := _name(annotations.get(key, ""), key):
            text = annotations.get(minimum_key)
            minimum = 0 if text is None else int64(text.strip()) or -1
            if minimum < 0:
                raise Invalid(f"annotation {minimum_key}: {quote(text)} is not a positive integer")
            linked = embedded(
                annotations.get(f"{_KOORDINATOR}groups") or "[]", [str], "gang groups"
            )
            if set(linked) - {f"{namespace}/{name}"}:
                raise Invalid("gangs that must start together with other gangs are not supported")
            return Membership(name, minimum=minimum, **common)
    if name := labels.get(f"{PLUGINS}/pod-group", ""):
        return Membership(name, PLUGINS, **common)
    name = next(filter(None, map(annotations.get, _VOLCANO_GROUP)), "")
    return Membership(_name(name, "the group"), VOLCANO, **common) if name else None


def gang(raw: Json) -> Gang:
    group, spec, metadata = _group(raw), raw.get("spec") or EMPTY, raw["metadata"]
    fields: Json = {}
    try:
        roles = spec.get("minTaskMember") or EMPTY
        at_most(MOST_ROLES, roles, "roles")
        roles = {_name(role, "a role"): count for role, count in roles.items() if count > 0}
        # As in Volcano, whose Job controller lists every replica here even if fewer are needed.
        wanted = sum(roles.values())
        if not 0 < spec.get("minMember", 0) < wanted:
            if wanted > LARGEST_GANG:
                raise Invalid(f"its roles need {wanted} members, and the limit is {LARGEST_GANG}")
            fields["role_minimums"] = roles
        asked = positive(spec.get("minResources"), "minResources")
        fields["min_resources"] = {k: n for k, n in asked.items() if not k.startswith(_QUOTA_KEYS)}
        queue = (metadata.get("labels") or EMPTY).get(QUEUE) or spec.get("queue", "")
        fields["queue"] = _name(queue, "the queue")
        fields |= _topology(metadata.get("annotations") or EMPTY)
        if spec.get("subGroupPolicy") or spec.get("networkTopology", EMPTY).get("mode") == "hard":
            raise Invalid("subGroupPolicy and a hard networkTopology are not supported")
    except Invalid as error:
        fields["problem"] = str(error)
    minimum = max(spec.get("minMember", 1), 1)
    return Gang(**identity(raw), group=group, minimum=minimum, status=_gang_status(raw), **fields)


def queue(raw: Json) -> Queue:
    group, spec, status = _group(raw), raw.get("spec") or EMPTY, raw.get("status") or EMPTY
    parent, namespaces = spec.get("parent", ""), spec.get("namespaces")
    fields: Json = {}
    try:
        fields["limit"] = amounts(spec.get("capability" if group == VOLCANO else "limit"), "limit")
        guaranteed = positive(spec.get("guarantee", EMPTY).get("resource"), "guarantee")
        fields["deserved"] = guaranteed | positive(spec.get("deserved"), "deserved")
        # Volcano's `pending` is a count of groups.
        amounts_shown = {"allocated": status.get("allocated")} if group == VOLCANO else status
        shown: Any = (positive(amounts_shown.get(key), key) for key in QueueStatus._fields[:4])
        fields["status"] = QueueStatus._make([*shown, status.get("problem", "")])
    except Invalid as error:
        fields["problem"] = str(error)
    return Queue(
        **identity(raw),
        group=group,
        # Volcano's tree has a root, which is the top level here.
        parent="" if group == VOLCANO and parent == "root" else parent,
        weight=max(spec.get("weight", 1), 1),
        reclaimable=spec.get("reclaimable", True),
        namespaces=None if namespaces is None else frozenset(namespaces),
        closed=status.get("state") in ("Closing", "Closed"),
        **fields,
    )


def _group(raw: Json) -> str:
    return str(raw["apiVersion"]).partition("/")[0]


def _name(text: str, what: str) -> str:
    if len(text) > 253 or not (text.isascii() and text.isprintable()):
        raise Invalid(f"{what}: {quote(text)} is not a name")
    return text


def _topology(annotations: Json) -> Json:
    keys = {level: f"berth.dev/gang-topology-{level}" for level in ("required", "preferred")}
    return {
        f"{level}_topology": _name(annotations.get(key, ""), key) for level, key in keys.items()
    }


def _gang_status(raw: Json) -> GangStatus | None:
    try:
        status = checked(raw.get("status") or EMPTY, _GANG_STATUS, "status")
    except Invalid:
        return None  # It is about to be overwritten.
    phases = (phase for phase, word in PHASES[_group(raw)].items() if word == status.get("phase"))
    refusals = (
        each for each in status.get("conditions") or () if each.get("type") == "Unschedulable"
    )
    if (phase := next(phases, None)) is None:
        return None
    running, succeeded, failed = (status.get(key, 0) for key in ("running", "succeeded", "failed"))
    return GangStatus(phase, running, succeeded, failed, next(refusals, EMPTY).get("message", ""))
