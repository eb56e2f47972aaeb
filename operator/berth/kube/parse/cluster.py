"""Nodes, namespaces and disruption budgets."""

from sys import intern

from berth.kube.parse import selectors
from berth.kube.parse.values import EMPTY, Invalid, Json, identity, positive
from berth.model.objects import DisruptionBudget, Namespace, Node


def node(raw: Json) -> Node:
    spec, status = raw.get("spec") or EMPTY, raw.get("status") or EMPTY
    labels = raw["metadata"].get("labels") or EMPTY
    return Node(
        **identity(raw),
        allocatable=positive(status.get("allocatable"), "allocatable"),
        labels={intern(key): intern(value) for key, value in labels.items()},
        taints=selectors.taints(spec.get("taints")),
        features=frozenset(map(intern, status.get("declaredFeatures") or ())),
        cordoned=spec.get("unschedulable", False),
        images={
            intern(name): image.get("sizeBytes", 0)
            for image in status.get("images") or ()
            for name in image.get("names") or ()
        },
    )


def namespace(raw: Json) -> Namespace:
    return Namespace(**identity(raw), labels=raw["metadata"].get("labels") or EMPTY)


def budget(raw: Json) -> DisruptionBudget:
    status, written = raw.get("status") or EMPTY, raw["spec"].get("selector")
    try:
        selector = selectors.selector(written, "selector")
    except Invalid:
        selector = ()
    return DisruptionBudget(
        **identity(raw),
        selector=selector,
        covers_all=written is not None and not any(written.values()),
        allowed=status.get("disruptionsAllowed", 0),
        when_healthy=status.get("expectedPods", 0) - status.get("desiredHealthy", 0),
        disrupted=frozenset(status.get("disruptedPods") or ()),
    )
