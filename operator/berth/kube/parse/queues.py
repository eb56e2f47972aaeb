"""Parse Berth's and Volcano's Queues."""

from typing import Any

from berth.kube.parse.values import (
    EMPTY,
    Invalid,
    Json,
    amounts,
    api_group,
    checked_name,
    identity,
    positive,
    written_by_others,
)
from berth.kube.wellknown import QUEUE
from berth.model.objects import VOLCANO
from berth.model.queues import Queue, QueueStatus
from berth.model.resources import CPU, MEMORY, Resources
from berth.model.selectors import Labels

_VOLCANO_QUEUE = (f"{VOLCANO}/queue-name", "volcano.sh/queue-name")


def queue_name(labels: Labels, annotations: Json) -> str:
    names = (
        labels.get(QUEUE),
        *(annotations.get(key) or labels.get(key) for key in _VOLCANO_QUEUE),
    )
    return checked_name(next(filter(None, names), ""), "the queue")


def queue(raw: Json) -> Queue:
    group, spec, status = api_group(raw), raw.get("spec") or EMPTY, raw.get("status") or EMPTY
    parent, namespaces = spec.get("parent", ""), spec.get("namespaces")
    fields: Json = {}
    try:
        fields["limit"] = (
            _capability(spec) if group == VOLCANO else amounts(spec.get("limit"), "limit")
        )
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
        foreign_status=group == VOLCANO and written_by_others(raw, "status", "allocated"),
        **fields,
    )


def _capability(spec: Json) -> Resources:
    """To Volcano, a capability of no CPU or no memory means no limit."""
    limit = amounts(spec.get("capability"), "limit")
    return {name: amount for name, amount in limit.items() if amount or name not in (CPU, MEMORY)}
