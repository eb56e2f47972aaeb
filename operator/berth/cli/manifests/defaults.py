"""What the API server fills in when an object is created, as far as scheduling depends on it."""

import copy
from collections.abc import Collection, Iterable, Iterator

from berth.kube.client.api import Client
from berth.kube.informer.list_once import gather_forbidden, items
from berth.kube.parse.schemas import PREFERRED, REQUIRED
from berth.kube.parse.values import EMPTY, Invalid, Json

RUNTIMES = {
    ("trainer.kubeflow.org/v1alpha1", "ClusterTrainingRuntime"): "clustertrainingruntimes",
    ("trainer.kubeflow.org/v1alpha1", "TrainingRuntime"): "trainingruntimes",
}
POLICIES = {
    **RUNTIMES,
    ("scheduling.k8s.io/v1", "PriorityClass"): "priorityclasses",
    ("node.k8s.io/v1", "RuntimeClass"): "runtimeclasses",
    ("storage.k8s.io/v1", "StorageClass"): "storageclasses",
    ("v1", "LimitRange"): "limitranges",
}
_TOLERATED = [
    {"key": f"node.kubernetes.io/{name}", "operator": "Exists", "effect": "NoExecute"}
    for name in ("not-ready", "unreachable")
]
_DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"


async def policies(api: Client, runtimes: Collection[str] = ()) -> list[Json]:
    """The cluster's objects from which the defaults come. Of `RUNTIMES`, only the kinds named."""

    async def read(api_version: str, kind: str) -> list[Json]:
        found = await items(api, api_version, POLICIES[api_version, kind])
        return [each | {"kind": kind} for each in found]

    wanted = (kind for kind in POLICIES if kind not in RUNTIMES or kind[1] in runtimes)
    return [each for found in await gather_forbidden(read(*k) for k in wanted) for each in found]


class Admission:
    def __init__(self, objects: Iterable[Json]) -> None:
        """If two objects have the same kind and name, the later one wins."""
        self._objects: dict[str, dict[tuple[str, str], Json]] = {kind: {} for _, kind in POLICIES}
        for each in objects:
            key = each["metadata"].get("namespace", ""), each["metadata"]["name"]
            self._objects[each["kind"]][key] = each

    def admit(self, raw: Json) -> Json:
        raw = copy.deepcopy(raw)
        metadata = raw["metadata"]
        match raw["kind"]:
            case "Pod":
                self._pod(raw["spec"], metadata)
            case "PersistentVolumeClaim" if "storageClassName" not in raw["spec"]:
                raw["spec"]["storageClassName"] = self._default_storage_class()
            case "PersistentVolume":
                raw["status"] = {"phase": "Available"}
            case "Namespace":
                metadata.setdefault("labels", {})["kubernetes.io/metadata.name"] = metadata["name"]
        return raw

    def find(self, kind: str, name: str, namespace: str = "") -> Json | None:
        return self._objects[kind].get((namespace, name))

    def priority(self, spec: Json) -> int:
        """That of the class that a pod's spec names, or else 0."""
        found = self.find("PriorityClass", spec.get("priorityClassName", "")) or EMPTY
        return int(found.get("value", 0))

    def _pod(self, spec: Json, metadata: Json) -> None:
        spec["tolerations"] = [*spec.get("tolerations", ()), *_TOLERATED]
        self._prioritise(spec)
        self._limit(spec, metadata["namespace"])
        if name := spec.get("runtimeClassName"):
            runtime = self._named("RuntimeClass", name)
            scheduling = runtime.get("scheduling", EMPTY)
            spec["overhead"] = runtime.get("overhead", EMPTY).get("podFixed")
            spec["nodeSelector"] = scheduling.get("nodeSelector", EMPTY) | spec.get(
                "nodeSelector", {}
            )
            spec["tolerations"] += scheduling.get("tolerations", ())
        for term in _pod_terms(spec.get("affinity", EMPTY)):
            _merge_label_keys(term, metadata.get("labels", EMPTY))

    def _prioritise(self, spec: Json) -> None:
        if name := spec.get("priorityClassName"):
            found = self._named("PriorityClass", name)
        else:
            classes = self._objects["PriorityClass"].values()
            defaults = (each for each in classes if each.get("globalDefault"))
            found = min(defaults, key=lambda each: each.get("value", 0), default=EMPTY)
        spec["priority"] = found.get("value", 0)
        spec.setdefault("preemptionPolicy", found.get("preemptionPolicy"))

    def _limit(self, spec: Json, namespace: str) -> None:
        """Default each missing request from the container's limit, or else from a LimitRange."""
        ranges = (each for key, each in self._objects["LimitRange"].items() if key[0] == namespace)
        defaults: Json = {}
        for item in (item for each in ranges for item in each["spec"].get("limits", ())):
            if item.get("type") == "Container":
                for field in ("min", "max", "default", "defaultRequest"):
                    defaults |= item.get(field, EMPTY)
        for container in (*spec.get("initContainers", ()), *spec["containers"]):
            own = container.get("resources", EMPTY)
            requests = defaults | own.get("limits", EMPTY) | own.get("requests", EMPTY)
            container["resources"] = {"requests": requests}

    def _default_storage_class(self) -> str:
        defaults = [
            metadata
            for metadata in (each["metadata"] for each in self._objects["StorageClass"].values())
            if metadata.get("annotations", EMPTY).get(_DEFAULT_CLASS) == "true"
        ]
        newest = max(defaults, key=lambda each: each["creationTimestamp"], default=EMPTY)
        return str(newest.get("name", ""))

    def _named(self, kind: str, name: str) -> Json:
        if (found := self.find(kind, name)) is None:
            raise Invalid(f"there is no {kind} {name}, so the API server would refuse the pod")
        return found


def _pod_terms(affinity: Json) -> Iterator[Json]:
    for side in (affinity.get(name, EMPTY) for name in ("podAffinity", "podAntiAffinity")):
        yield from side.get(REQUIRED, ())
        yield from (each["podAffinityTerm"] for each in side.get(PREFERRED, ()))


def _merge_label_keys(term: Json, labels: Json) -> None:
    for field, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")):
        for key in term.get(field, ()):
            if key in labels and "labelSelector" in term:
                added = {"key": key, "operator": operator, "values": [labels[key]]}
                term["labelSelector"].setdefault("matchExpressions", []).append(added)
