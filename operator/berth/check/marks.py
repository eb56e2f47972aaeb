"""Other schedulers' labels and annotations: which of them Berth reads, and what replaces the rest.

A key under one of their domains counts as ignored unless it is listed here, so a new one shows too.
"""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from berth.check.findings import Check, Fault
from berth.model.selectors import Labels

PROJECTS = {
    "volcano.sh": "Volcano",
    "koordinator.sh": "Koordinator",
    "scheduling.sigs.k8s.io": "Koordinator",
    "kueue.x-k8s.io": "Kueue",
    "kai.scheduler": "KAI",
    "run.ai": "KAI",
    "runai": "KAI",
    "yunikorn.apache.org": "YuniKorn",
    "scheduling.x-k8s.io": "scheduler-plugins",
}
"""By the domain of their API groups and keys."""

_VOLCANO, _SCHEDULING = "volcano.sh/", "scheduling.volcano.sh/"
_KOORDINATOR, _GANG = "scheduling.koordinator.sh/", "gang.scheduling.koordinator.sh/"
_KUEUE, _KAI, _YUNIKORN = "kueue.x-k8s.io/", "kai.scheduler/", "yunikorn.apache.org/"
KAI_GROUP = "pod-group-name"
_UNPREFIXED = ("scheduling.k8s.io/group-name", KAI_GROUP, "queue")


def _keys(prefix: str, names: str) -> frozenset[str]:
    return frozenset(prefix + each for each in names.split())


_EITHER = (
    _keys(_VOLCANO, "queue-name task-spec task-index")
    | {f"{_SCHEDULING}queue-name", f"{_YUNIKORN}queue", f"{_KUEUE}pod-group-pod-index"}
)  # fmt: skip
READ = {
    "labels": _EITHER
    | _keys(_KOORDINATOR, "operating-mode reservation-ignored reservation-order")
    | _keys("pod-group.scheduling.sigs.k8s.io", "/name /min-available")
    | {"pod-group.scheduling.sigs.k8s.io", "scheduling.x-k8s.io/pod-group"}
    | {f"{_KUEUE}podset", f"{_KAI}queue", "queue"},
    "annotations": _EITHER
    | {"scheduling.k8s.io/group-name", "node.koordinator.sh/reservation"}
    | _keys(_SCHEDULING, "group-name group-min-member")
    | _keys(f"{_VOLCANO}network-topology-", "mode highest-tier")
    | _keys(_GANG, "name min-available groups")
    | _keys(f"{_KOORDINATOR}reservation-", "affinity allocated owners current-owner")
    | _keys(_KOORDINATOR, "exact-match-reservation reservation-restricted-options")
    | _keys(f"{_KUEUE}podset-", "required-topology preferred-topology group-name slice-size")
    | _keys(f"{_KUEUE}podset-slice-required-", "topology topology-constraints")
    | _keys(_KAI, "topology topology-required-placement topology-preferred-placement")
    | _keys(f"{_KAI}segment-", "size topology-required-placement topology-preferred-placement"),
}
"""On pods. A test makes sure that each has an effect on what is parsed."""

_READ_ELSEWHERE = {
    f"{_VOLCANO}nodegroup-resource-limits": "Queue",
    "koordinator.sh/priority": "Reservation",
}
_BOOKKEEPING = (
    _keys(_VOLCANO, "job-name job-namespace job-version job-retry-count job-type template-uid")
    | _keys(_VOLCANO, "partition-id predicate-time closed-by-parent job-allocated-hypernode")
    | _keys(_VOLCANO, "createdByJobTemplate createdByJobFlow topology-decision gpu-index")
    | _keys(_KOORDINATOR, "resource-status device-allocated")
    | _keys(_GANG, "timeout total-number")
    | {"node.koordinator.sh/extended-resource-spec", "koordinator.sh/priority-class"}
    | _keys(_KUEUE, "managed workload role-hash job-uid tas cluster-queue-name local-queue-name")
    | _keys(_KUEUE, "pod-suspending-parent pod-group-serving podset-unconstrained-topology")
    | _keys(_KAI, "last-start-timestamp top-owner-metadata skip-podgrouper")
    | _keys(_YUNIKORN, "app-id user.info username placeholder")
    | {KAI_GROUP, "koordinator.sh/enable-colocation"}
)
"""Written for a controller's own use. They ask nothing of a scheduler."""
_AS_BERTH_DOES = {
    f"{_VOLCANO}preemptable": ("true",),
    f"{_VOLCANO}numa-topology-policy": ("none",),
    f"{_GANG}mode": ("Strict",),
    f"{_GANG}match-policy": ("once-satisfied",),
    f"{_KOORDINATOR}disable-preemptible": ("false",),
    "koordinator.sh/qosClass": ("LS", "BE"),
    f"{_KAI}preemptibility": ("preemptible",),
    f"{_YUNIKORN}allow-preemption": ("true",),
}

USE_QUEUE = "Create a Queue for it, and give the pods the label berth.dev/queue."
USE_GANG = (
    "Give the pods the annotations berth.dev/gang and berth.dev/gang-min, "
    "or list their workload's kind in gangs.infer."
)
USE_PRIORITY = "Set priorityClassName on the pods."
USE_TIMEOUT = "Remove it. A gang waits for room with no limit, and for gangs.startTimeout to bind."
USE_TOPOLOGY = "Create a Topology, and give the pods berth.dev/gang-topology-required."
USE_CLAIM = "Request the devices with a ResourceClaim."
NO_EQUIVALENT = "Berth has no equivalent. Remove it if you can do without it."
_REMEDY_KEYS = {
    USE_QUEUE: {f"{_KUEUE}queue-name", "runai/queue", "quota.scheduling.koordinator.sh/name"}
    | _keys(_YUNIKORN, "parentqueue namespace.quota namespace.guaranteed"),
    USE_GANG: _keys(_YUNIKORN, "task-groups task-group-name")
    | _keys(_KUEUE, "pod-group-name pod-group-total-count")
    | {f"{_KAI}batch-min-member", f"{_VOLCANO}min-available"},
    USE_PRIORITY: {f"{_VOLCANO}task-priority", f"{_KUEUE}priority-class"}
    | {"koordinator.sh/priority", "priorityClassName"},  # The last is a label of KAI's.
    USE_TIMEOUT: {f"{_GANG}waiting-time", f"{_YUNIKORN}schedulingPolicyParameters"},
    USE_TOPOLOGY: {f"{_GANG}network-topology-spec"},
    USE_CLAIM: {"gpu-fraction-num-devices", f"{_KOORDINATOR}device-allocate-hint"},
    "Use a Queue with reclaimable: false, and a priority that none of its other pods is above.": {
        f"{_VOLCANO}preemptable",
        f"{_KOORDINATOR}disable-preemptible",
        "quota.scheduling.koordinator.sh/preemptible",
        f"{_KAI}preemptibility",
        f"{_YUNIKORN}allow-preemption",
    },
    "Set minRuntime on its Queue.": {f"{_VOLCANO}cooldown-time"},
    "Give the pods the annotation berth.dev/hold-after.": {f"{_VOLCANO}sla-waiting-time"},
    "Use a PodDisruptionBudget.": _keys(_VOLCANO, "jdb-min-available jdb-max-unavailable"),
    "Set activeDeadlineSeconds.": {f"{_KUEUE}max-exec-time-seconds"},
    "Give the pods the annotation berth.dev/subgroup.": {f"{_KAI}subgroup-name"},
    "Give the pods the annotation berth.dev/rank.": _keys(_KUEUE, "pod-index-offset"),
    "Set minResources in a PodGroup.": {f"{_SCHEDULING}group-min-resources"},
    "Set the Queue's parent and weight.": _keys(_VOLCANO, "hierarchy hierarchy-weights"),
    "Use a nodeSelector on the pods, or a pool.": {f"{_KAI}node-pool"},
}
_REMEDIES = {key: remedy for remedy, keys in _REMEDY_KEYS.items() for key in keys}
_ON_NODES = {
    "node.koordinator.sh/reservation": "Set the kubelet's systemReserved, or make a Reservation.",
    "node.koordinator.sh/resource-amplification-ratio": NO_EQUIVALENT,
    f"{_KOORDINATOR}usage-thresholds": NO_EQUIVALENT,
    f"{_VOLCANO}revocable-zone": NO_EQUIVALENT,
    f"{_KAI}node-pool": "Run an instance of Berth for each pool, with this label as nodeSelector.",
}
"""Node agents write many keys, so on nodes only these are reported."""
_REFUSED = ("gpu-fraction", "gpu-memory")


class Marks(NamedTuple):
    """An object's labels and annotations, as far as they concern a scheduler."""

    labels: Labels
    annotations: Labels

    @classmethod
    def of(cls, metadata: Mapping[str, Labels | None]) -> "Marks":
        parts = (metadata.get(each) or {} for each in cls._fields)
        return cls._make({key: each[key] for key in each if _concerns(key)} for each in parts)

    @property
    def has_kueue(self) -> bool:
        return any(key.startswith(_KUEUE) for part in self for key in part)

    def field_of(self, *keys: str) -> str:
        """The path of the first of these keys that it has, or the empty string."""
        found = (field(part, key) for key in keys for part in self._fields if key in self.at(part))
        return next(found, "")

    def at(self, part: str) -> Labels:
        return self.labels if part == "labels" else self.annotations


def field(part: str, key: str) -> str:
    return f"metadata.{part}[{key}]"


def project_of(domain: str) -> str:
    """The project that an API group or a key's prefix belongs to, or the empty string."""
    return next((name for end, name in PROJECTS.items() if f".{domain}".endswith(f".{end}")), "")


def ignored(marks: Marks, kind: str) -> Iterator[Fault]:
    """A fault for each key that asks for something and that Berth does not read."""
    for part, key, value in ((p, *each) for p in Marks._fields for each in marks.at(p).items()):
        if kind == "Node":
            remedy = _ON_NODES.get(key, "")
        elif value and value not in _AS_BERTH_DOES.get(key, ()):
            remedy = _remedy(marks, kind, part, key)
        else:
            continue
        if remedy:
            yield Fault(Check.IGNORED, field(part, key), f"Berth ignores this {part[:-1]}.", remedy)


def _remedy(marks: Marks, kind: str, part: str, key: str) -> str:
    """The empty string if none is needed."""
    is_known = key in _BOOKKEEPING or key in _REFUSED or key == "queue"
    if is_known or key.startswith("berth.dev/") or _READ_ELSEWHERE.get(key) == kind:
        return ""
    read_from = [each for each, keys in READ.items() if key in keys]
    if not read_from:
        return _REMEDIES.get(key, NO_EQUIVALENT)
    if kind == "Namespace":
        return "Put it on the pods."
    # Controllers copy keys between a workload, its PodGroup and its pods. The pods' are judged.
    if kind != "Pod" or any(key in marks.at(each) for each in read_from):
        return ""
    return f"Move it from the {part} to the {read_from[0]}."


@lru_cache(maxsize=4096)
def _concerns(key: str) -> bool:
    is_listed = key in _UNPREFIXED or key in _REFUSED or key in _REMEDIES
    return is_listed or key.startswith("berth.dev/") or bool(project_of(key.partition("/")[0]))
