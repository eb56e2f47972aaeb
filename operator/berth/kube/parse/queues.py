"""Parse Berth's and Volcano's Queues, and the labels that name a queue."""

from contextlib import suppress
from functools import lru_cache

from berth.kube.parse.values import (
    EMPTY,
    Invalid,
    Json,
    amounts,
    api_group,
    checked,
    checked_name,
    duration,
    identity,
    json_annotation,
    nanos,
    positive,
    written_by_others,
)
from berth.kube.wellknown import QUEUE
from berth.model.flavors import NODE_GROUP, QuotaScope
from berth.model.objects import VOLCANO
from berth.model.quantities import NANO
from berth.model.queues import (
    NodeGroupAffinity,
    Queue,
    QueueAmounts,
    QueueStatus,
    Quota,
    UsageBudget,
)
from berth.model.resources import CPU, MEMORY, Resources, unit
from berth.model.selectors import Labels, Requirement
from berth.model.times import NEVER
from berth.model.workloads import QueuePath

_VOLCANO_QUEUE = (f"{VOLCANO}/queue-name", "volcano.sh/queue-name")
_KAI_QUEUE, _YUNIKORN_QUEUE = "kai.scheduler/queue", "yunikorn.apache.org/queue"
_YUNIKORN_ID = "yunikorn.apache.org/app-id"
_YUNIKORN_ROOT = "root."
_LONGEST_PATH = 1024
_GROUP_LIMITS = "volcano.sh/nodegroup-resource-limits"
_TERMS = [f"{each}DuringSchedulingIgnoredDuringExecution" for each in ("required", "preferred")]
_AFFINITY = {
    rule: {term: [str] for term in _TERMS}
    for rule in ("nodeGroupAffinity", "nodeGroupAntiAffinity")
}


def queue_name(labels: Labels, annotations: Json) -> str:
    names = (
        labels.get(QUEUE),
        *(annotations.get(key) or labels.get(key) for key in _VOLCANO_QUEUE),
    )
    return checked_name(next(filter(None, names), ""), "the queue")


def optional_queues(labels: Labels, annotations: Json) -> tuple[QueuePath, ...]:
    """The queues that KAI's and YuniKorn's labels may mean, the best match first."""
    dotted = labels.get(_YUNIKORN_QUEUE) or annotations.get(_YUNIKORN_QUEUE, "")
    # Many applications have a label `queue` of their own.
    if not dotted and (plain := labels.get("queue")):
        has_id = "applicationId" in labels or _YUNIKORN_ID in labels or _YUNIKORN_ID in annotations
        dotted = plain if has_id or plain.startswith(_YUNIKORN_ROOT) else ""
    name = labels.get(_KAI_QUEUE, "")
    return _paths(name, dotted[:_LONGEST_PATH].lower()) if name or dotted else ()


@lru_cache(maxsize=1024)
def _paths(name: str, dotted: str) -> tuple[QueuePath, ...]:
    below_root = dotted.removeprefix(_YUNIKORN_ROOT)
    paths = (name,), (dotted,), (below_root,), tuple(below_root.split("."))
    return tuple(dict.fromkeys(each for each in paths if each[-1]))


def queue(raw: Json) -> Queue:
    group, spec, status = api_group(raw), raw.get("spec") or EMPTY, raw.get("status") or EMPTY
    parent, namespaces = spec.get("parent", ""), spec.get("namespaces")
    fields: Json = {}
    try:
        guaranteed = positive(spec.get("guarantee", EMPTY).get("resource"), "guarantee")
        fields["deserved"] = guaranteed | positive(spec.get("deserved"), "deserved")
        fields |= _volcano_fields(raw, spec) if group == VOLCANO else _own_fields(spec)
    except Invalid as error:
        fields["problem"] = str(error)
    with suppress(Invalid):  # It is then written afresh.
        # Volcano's `pending` is a count of groups.
        shown = {"allocated": status.get("allocated")} if group == VOLCANO else status
        fields["status"] = queue_status(shown)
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


def _own_fields(spec: Json) -> Json:
    scoped: dict[QuotaScope, Quota] = {}
    for each in spec.get("flavors") or ():
        name = each.get("name")
        if not name or QuotaScope(name) in scoped:
            raise Invalid("each of its flavors needs a name of its own")
        parts = (amounts(each.get(key), f"flavors.{name}.{key}") for key in Quota._fields)
        scoped[QuotaScope(name)] = Quota(*parts)
    min_runtime, budget = spec.get("minRuntime"), spec.get("budget")
    return {
        "limit": amounts(spec.get("limit"), "limit"),
        "scoped": scoped,
        "min_runtime": None if min_runtime is None else duration(str(min_runtime), "minRuntime"),
        "max_runtime": _max_runtime(spec.get("maxRuntime")),
        "movable": spec.get("movable"),
        "budget": None if budget is None else _budget(budget),
    }


def _max_runtime(text: object) -> float:
    if text is None:
        return NEVER
    if (seconds := duration(str(text), "maxRuntime")) < 1:
        raise Invalid("maxRuntime must be at least 1s")
    return seconds


def _budget(raw: Json) -> UsageBudget:
    if (period := duration(str(raw.get("period", "")), "budget.period")) < 1 or period % 1:
        raise Invalid("budget.period must be a whole number of seconds, and at least 1s")
    hours = {
        name: nanos(each, f"budget.hours.{name}") / (NANO // unit(name))
        for name, each in (raw.get("hours") or EMPTY).items()
    }
    return UsageBudget(period, hours)


def queue_status(raw: Json) -> QueueStatus:
    def parts(shown: Json) -> QueueAmounts:
        return QueueAmounts(*(positive(shown.get(key), key) for key in QueueAmounts._fields))

    flavors = {each["name"]: parts(each) for each in raw.get("flavors") or ()}
    return QueueStatus(*parts(raw), raw.get("problem", ""), raw.get("warning", ""), flavors)


def _volcano_fields(raw: Json, spec: Json) -> Json:
    text = (raw["metadata"].get("annotations") or EMPTY).get(_GROUP_LIMITS) or "{}"
    limits = json_annotation(text, {str: {str: (str, int, float)}}, f"annotation {_GROUP_LIMITS}")
    return {
        "limit": _capability(spec),
        "scoped": {
            QuotaScope(node_group=name): Quota(limit=amounts(each, f"{_GROUP_LIMITS}.{name}"))
            for name, each in limits.items()
            if checked_name(name, "a node group")
        },
        "affinity": _affinity(checked(spec.get("affinity") or EMPTY, _AFFINITY, "affinity")),
        "ignored": tuple(key for key in ("priority", "extendClusters") if spec.get(key)),
    }


def _affinity(raw: Json) -> NodeGroupAffinity | None:
    (needed, preferred), (barred, avoided) = (
        [frozenset(raw.get(rule, EMPTY).get(term, ())) for term in _TERMS] for rule in _AFFINITY
    )
    terms = ("In", needed), ("NotIn", barred)
    required = tuple(Requirement(NODE_GROUP, operator, names) for operator, names in terms if names)
    found = NodeGroupAffinity(required, preferred, avoided)
    return found if any(found) else None


def _capability(spec: Json) -> Resources:
    """To Volcano, a capability of no CPU or no memory means no limit."""
    limit = amounts(spec.get("capability"), "limit")
    return {name: amount for name, amount in limit.items() if amount or name not in (CPU, MEMORY)}
