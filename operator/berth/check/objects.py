"""Other schedulers' objects: the kinds that Berth does not read, and the fields that it ignores."""

from collections.abc import Iterator, Mapping
from typing import Any

from berth.check import marks
from berth.check.findings import Check, Fault, Severity
from berth.check.marks import NO_EQUIVALENT, USE_CLAIM, USE_GANG, USE_PRIORITY, USE_TIMEOUT
from berth.check.survey import Seen, Survey
from berth.model.gangs import Gang
from berth.model.objects import KOORDINATOR, KOORDINATOR_GANGS, KUBERNETES_GANGS, PLUGINS, VOLCANO
from berth.model.queues import Queue


def _whole(names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split())


_NETWORK = _whole("mode highestTierAllowed highestTierName")
_NODE_GROUPS = _whole(
    "requiredDuringSchedulingIgnoredDuringExecution preferredDuringSchedulingIgnoredDuringExecution"
)
_LEVELS = {"levels": _whole("nodeLabel alias")}
_POLICY = _whole("name subGroupSize minSubGroups labelSelector matchLabelKeys")
READ: Mapping[str, Mapping[str, Any]] = {
    f"Queue.{VOLCANO}": _whole("parent weight reclaimable capability deserved")
    | {"guarantee": _whole("resource")}
    | {"affinity": {"nodeGroupAffinity": _NODE_GROUPS, "nodeGroupAntiAffinity": _NODE_GROUPS}},
    f"PodGroup.{VOLCANO}": _whole("minMember minTaskMember minResources queue")
    | {"networkTopology": _NETWORK, "subGroupPolicy": _POLICY | {"networkTopology": _NETWORK}},
    f"PodGroup.{PLUGINS}": _whole("minMember minResources"),
    f"PodGroup.{KOORDINATOR_GANGS}": _whole("minMember minResources"),
    f"Reservation.{KOORDINATOR}": _whole(
        "template owners ttl expires allocateOnce allocatePolicy unschedulable taints preAllocation"
    ),
    "Topology.kueue.x-k8s.io": _LEVELS,
    "Topology.kai.scheduler": _LEVELS,
    "HyperNode.topology.volcano.sh": _whole("tier tierName")
    | {"members": _whole("type") | {"selector": _whole("exactMatch regexMatch labelMatch")}},
}
"""The fields of `spec` that the parsers honour or refuse. None stands for all that is below."""

_DEFAULTS = {
    "spec.type": "kube",
    "spec.dequeueStrategy": "traverse",
    "spec.preAllocationPolicy.mode": "Default",
}
_FIELD_REMEDIES = {
    "spec.priority": "Rank queues with deserved and weight.",
    "spec.priorityClassName": USE_PRIORITY,
    "spec.scheduleTimeoutSeconds": USE_TIMEOUT,
    "spec.dequeueStrategy": "Remove it. Later jobs may go first, and a starving job gets a hold.",
}

_KUEUE, _KAI = "kueue.x-k8s.io", "scheduling.run.ai"
_SAME_NAME = "Create a Queue of the same name, with "
_MIN_MAX = f"{_SAME_NAME}min as deserved and max as limit."
QUOTAS = {
    f"ClusterQueue.{_KUEUE}": f"{_SAME_NAME}nominalQuota as deserved, and the cohort as parent.",
    f"Cohort.{_KUEUE}": f"{_SAME_NAME}its members' Queues below it.",
    f"Queue.{_KAI}": f"{_SAME_NAME}quota as deserved, limit, and overQuotaWeight as weight.",
    f"ElasticQuota.{KOORDINATOR_GANGS}": _MIN_MAX,
    f"ElasticQuota.{PLUGINS}": _MIN_MAX,
}
"""The kinds that a Queue replaces."""
_LOCAL_QUEUE, _FLAVOR = f"LocalQueue.{_KUEUE}", f"ResourceFlavor.{_KUEUE}"
_KAI_GROUP = f"PodGroup.{_KAI}"
_CONFIGURE = "Carry what you have changed in it over to Berth's configuration file."
_KIND_REMEDIES = QUOTAS | {
    _LOCAL_QUEUE: "Create a Queue named as its ClusterQueue, and list the namespace in namespaces.",
    _FLAVOR: "Create a Flavor of the same name and nodeLabels. Its taints go on the nodes.",
    _KAI_GROUP: USE_GANG,
    f"WorkloadPriorityClass.{_KUEUE}": USE_PRIORITY,
    f"AdmissionCheck.{_KUEUE}": "Keep Kueue in front of Berth for the jobs that need it.",
    f"ClusterNetworkTopology.{KOORDINATOR}": marks.USE_TOPOLOGY,
    f"PodMigrationJob.{KOORDINATOR}": "Set movable on a Queue to let Berth move its pods.",
    f"Device.{KOORDINATOR}": USE_CLAIM,
    "SchedulingShard.kai.scheduler": _CONFIGURE,
    "Config.kai.scheduler": _CONFIGURE,
}
_BY_DEFAULT = (f"Device.{KOORDINATOR}", "SchedulingShard.kai.scheduler", "Config.kai.scheduler")
"""They exist wherever their project is installed, whether or not anything relies on them."""
_RECORDS = (
    f"Workload.{_KUEUE}",
    f"BindRequest.{_KAI}",
    f"ScheduleExplanation.{KOORDINATOR}",
    "Numatopology.nodeinfo.volcano.sh",
)
"""Made by a controller from other objects, which are judged themselves."""
_OTHER_CONTROLLERS = (
    *("batch.volcano.sh", "bus.volcano.sh", "flow.volcano.sh", f"visibility.{_KUEUE}"),
    *("slo.koordinator.sh", "config.koordinator.sh", "analysis.koordinator.sh"),
)
"""The API groups of job controllers, webhooks and node agents. They go on working beside Berth."""

YUNIKORN_CONFIG = "yunikorn-configs"
CONFIG_MAPS = (
    *(YUNIKORN_CONFIG, "yunikorn-defaults", "volcano-scheduler-configmap"),
    *("koord-scheduler-config", "kueue-manager-config"),
)


def is_for_a_scheduler(kind: str, group: str) -> bool:
    """Whether another project's scheduler takes this kind into account."""
    is_input = group not in _OTHER_CONTROLLERS and f"{kind}.{group}" not in _RECORDS
    return is_input and bool(marks.project_of(group))


def states_quotas(seen: Seen) -> bool:
    return seen.subject.kind in QUOTAS or (seen.kind == "ConfigMap" and "queues.yaml" in seen.spec)


class Objects:
    def __init__(self, survey: Survey) -> None:
        self._ledger, self._priorities = survey.ledger, survey.priorities
        self._in_gangs = {
            (pod.namespace, survey.pods[pod.uid].annotations.get(marks.KAI_GROUP))
            for pod in survey.ledger.pods
            if pod.gang
        }

    def faults(self, seen: Seen) -> Iterator[Fault]:
        if seen.kind == "ConfigMap":
            yield self._of_config_map(seen)
        elif seen.value is None:
            yield from self._of_kind(seen)
        else:
            yield from marks.ignored(seen.marks, seen.kind)
            yield from self._of_fields(seen)
            if isinstance(seen.value, Queue) and seen.value.group == VOLCANO:
                yield from self._of_volcano_queue(seen.value, seen.spec)

    def _of_kind(self, seen: Seen) -> Iterator[Fault]:
        kind, spec = seen.subject.kind, seen.spec
        shape = {key: spec.get(key) for key in ("subGroups", "topologyConstraint")}
        if kind == _KAI_GROUP and spec.get("minMember", 1) in (0, 1) and not _is_set(shape, ""):
            return  # KAI makes one for every pod.
        message = f"Berth does not read {marks.project_of(kind.partition('.')[2])}'s {seen.kind}."
        fault = Fault(Check.IGNORED, "spec", message, _KIND_REMEDIES.get(kind, NO_EQUIVALENT))
        if stand_in := self._stand_in(seen):
            remedy = "Make sure that the two agree, and delete this one after the move."
            fault = fault._replace(message=f"{message} {stand_in} stands in for it.", remedy=remedy)
        yield fault.warning_if(stand_in or kind in _BY_DEFAULT)

    def _stand_in(self, seen: Seen) -> str:
        (kind, name, namespace), ledger = seen.subject, self._ledger
        queue = ledger.queues.by_name.get(str(seen.spec.get("clusterQueue") or name))
        if (kind in QUOTAS or kind == _LOCAL_QUEUE) and queue and queue.uid:
            return "A Queue"
        if kind == _FLAVOR and any(each.name == name for each in ledger.flavors):
            return "A Flavor"
        return "A gang" if kind == _KAI_GROUP and (namespace, name) in self._in_gangs else ""

    def _of_config_map(self, seen: Seen) -> Fault:
        if not states_quotas(seen):
            message = "Berth does not read another scheduler's configuration."
            return Fault(Check.IGNORED, "data", message, _CONFIGURE, Severity.WARNING)
        message = "Berth does not read YuniKorn's queues, placement rules and user limits."
        remedy = "Create a Queue for each queue, with guaranteed as deserved and max as limit."
        fault = Fault(Check.IGNORED, "data[queues.yaml]", message, remedy)
        return fault.warning_if(any(e.group != VOLCANO for e in self._ledger.queues.objects))

    def _of_fields(self, seen: Seen) -> Iterator[Fault]:
        fields = list(_beyond(seen.spec, READ.get(seen.subject.kind), "spec"))
        if seen.subject.kind == f"PodGroup.{KUBERNETES_GANGS}" and seen.spec.get("priority"):
            fields.append("spec.priorityClassName")
        for field in fields:
            if not (field == "spec.priorityClassName" and self._pods_have_its_priority(seen)):
                remedy = _FIELD_REMEDIES.get(field, NO_EQUIVALENT)
                yield Fault(Check.IGNORED, field, "Berth ignores this field.", remedy)

    def _pods_have_its_priority(self, seen: Seen) -> bool:
        assert isinstance(seen.value, Gang)
        pods = [self._ledger.pods.by_uid[uid] for uid in self._ledger.pods_of[seen.value.key]]
        priority = self._priorities.get(str(seen.spec.get("priorityClassName")))
        return bool(pods) and all(each.priority == priority for each in pods)

    def _of_volcano_queue(self, queue: Queue, spec: Mapping[str, Any]) -> Iterator[Fault]:
        def warning(field: str, message: str, remedy: str) -> Fault:
            return Fault(Check.IGNORED, field, message, remedy, Severity.WARNING)

        if self._ledger.queues.by_name[queue.name].group != VOLCANO:
            message = "Berth's Queue of the same name counts instead."
            yield warning("spec", message, "Make sure that the two agree.")
        elif queue.name == "root" and queue.limit:
            message = "Berth takes root for the top level, which has no limit."
            yield warning("spec.capability", message, "Set the limit on a queue below it.")
        elif (spec.get("guarantee") or {}).get("resource"):
            message = "Berth takes it as deserved, so others may borrow it while it is idle."
            yield warning("spec.guarantee", message, "To keep room free, make a Reservation.")


def _beyond(value: object, shape: Mapping[str, Any] | None, path: str) -> Iterator[str]:
    """The fields that are set, other than to their defaults, and that the shape does not name."""
    if shape is None:
        return
    for item in value if isinstance(value, list) else [value]:
        for key, each in item.items() if isinstance(item, dict) else ():
            if key in shape:
                yield from _beyond(each, shape[key], f"{path}.{key}")
            elif _is_set(each, f"{path}.{key}"):
                yield f"{path}.{key}"


def _is_set(value: object, path: str) -> bool:
    if isinstance(value, dict):
        return any(_is_set(each, f"{path}.{key}") for key, each in value.items())
    return bool(value) and value != _DEFAULTS.get(path)
