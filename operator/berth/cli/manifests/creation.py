"""Create a manifest's objects as the API server and the controllers would."""

import json
from collections.abc import Iterator
from itertools import count

from berth.cli.manifests.controllers import CONTROLLERS, CUSTOM, base, built_in
from berth.cli.manifests.controllers.base import CannotTell, Late, Made, Note, Wait
from berth.cli.manifests.defaults import POLICIES, Admission
from berth.cli.manifests.load import Document
from berth.kube import kinds
from berth.kube.parse import workloads
from berth.kube.parse.values import EMPTY, Invalid, Json
from berth.kube.wellknown import REVISION
from berth.ledger.ledger import Ledger
from berth.model.maintenance import MaintenanceWindow
from berth.model.objects import Object
from berth.model.pods import Pod
from berth.model.reservations import ReservationSet
from berth.model.times import timestamp
from berth.model.workloads import Workload, workload_key

READ = {
    (each.api_version, each.name)
    for kind in kinds.KINDS
    for each in kind.versions
    if kind.model is not Workload
}
_NAMESPACED = {
    *("Pod", "PersistentVolumeClaim", "PodGroup", "PodDisruptionBudget", "LimitRange"),
    *("ResourceClaim", "ResourceClaimTemplate"),
    *("CSIStorageCapacity", "TrainingRuntime", *(kind for _, kind in CONTROLLERS)),
}
_NEWER_THAN_ANY = 2**62


class Creator:
    def __init__(
        self, documents: list[Document], policies: list[Json], ledger: Ledger, namespace: str
    ) -> None:
        self._ledger, self._namespace, self._numbers = ledger, namespace, count()
        own = (self._stored(each.value) for each in documents if each.kind in POLICIES)
        self._admission = Admission([*policies, *own])
        self._documents: set[object] = set()
        self._pods: set[tuple[str, str]] = set()
        self.waits: dict[str, Wait] = {}

    def is_first(self, document: Document) -> bool:
        """Whether it is the first document of its kind and name that this is asked of."""
        if not (document.kind in READ or document.kind in CONTROLLERS):
            return True
        metadata = self._stored(document.value)["metadata"]
        key = document.kind, metadata.get("namespace"), metadata["name"]
        is_first = key not in self._documents
        self._documents.add(key)
        return is_first

    def create(self, document: Document) -> Iterator[Object | Note]:
        if document.kind in CONTROLLERS:
            yield from self._workload(self._stored(document.value))
        elif document.kind in READ:
            yield from self._values(self._stored(document.value))
        elif version := read_as(document.kind):
            raise CannotTell(f"explain reads this kind only as {version}")
        elif document.kind not in POLICIES and _has_pods(document):
            raise CannotTell("explain cannot tell which pods it makes")

    def _workload(self, raw: Json) -> Iterator[Object | Note]:
        kind, metadata, pods = (raw["apiVersion"], raw["kind"]), raw["metadata"], 0
        if kind in CUSTOM and self._exists(raw):
            # Under the same name, its pods would join the gang of those that run.
            metadata["name"] += "#new"
            yield Note("it exists already, so a new run is judged beside that one.")
        for made in CONTROLLERS[kind].expand(raw, self._admission):
            for value in self._made(made):
                if (pods := pods + isinstance(value, Pod)) > base.MOST_REPLICAS:
                    raise Invalid(f"it has more pods than the {base.MOST_REPLICAS} explain takes")
                yield value

    def _exists(self, raw: Json) -> bool:
        """Some kinds are not listed, and show only as the owners of pods."""
        metadata, ledger = raw["metadata"], self._ledger
        key = workload_key(raw["apiVersion"], raw["kind"], metadata["namespace"], metadata["name"])
        return bool(ledger.workloads.get_by_key(key)) or any(
            pod.position.owner == key or any(map(key.covers, pod.controllers))
            for pod in ledger.pods
        )

    def _made(self, made: Made) -> Iterator[Object | Note]:
        if isinstance(made, Note):
            yield made
            return
        if isinstance(made, Late):
            self.waits[made.pod["metadata"]["uid"]] = made.wait
            made = made.pod
        raw = self._stored(made, made["metadata"].get("uid"))
        metadata = raw["metadata"]
        if raw["kind"] == "Pod" and "#" in metadata["name"]:
            # Workloads of two kinds may have one name.
            while (metadata["namespace"], metadata["name"]) in self._pods:
                metadata["name"] += "#"
            self._pods.add((metadata["namespace"], metadata["name"]))
        yield from self._values(raw)

    def _values(self, raw: Json) -> Iterator[Object]:
        """The object, and those that come with it."""
        if (raw["apiVersion"], raw["kind"]) in CONTROLLERS:
            yield workloads.workload(raw)
            return
        yield (value := kinds.parse(self._admission.admit(raw)))
        made = list(built_in.ephemeral_claims(raw)) if isinstance(value, Pod) else []
        if isinstance(value, MaintenanceWindow) and value.problem:
            raise Invalid(value.problem)
        if isinstance(value, ReservationSet):
            made = list(_members(value))
        for each in made:
            yield from self._values(self._stored(each))

    def _stored(self, raw: Json, uid: str | None = None) -> Json:
        number, given = next(self._numbers), raw["metadata"]
        metadata = {
            key: given[key] for key in ("labels", "annotations", "ownerReferences") if key in given
        } | {
            "name": given.get("name") or f"{given['generateName']}#{number}",
            "uid": uid or f"draft-{number}",
            "resourceVersion": str(_NEWER_THAN_ANY + number),
            "creationTimestamp": timestamp(self._ledger.now),
        }
        if raw["kind"] in _NAMESPACED:
            metadata["namespace"] = given.get("namespace") or self._namespace
        # Keep a Node's status: it holds the allocatable resources.
        status = raw.get("status", EMPTY) if raw["kind"] == "Node" else EMPTY
        return raw | {"metadata": metadata, "status": status}


def read_as(kind: tuple[str, str]) -> str:
    """The version in which another project's workload is read, if this is another one."""
    group = kind[0].rpartition("/")[0]
    versions = (each for each, name in CUSTOM if name == kind[1] and each.startswith(f"{group}/"))
    return max(versions, default="")


def _members(owner: ReservationSet) -> Iterator[Json]:
    for index in range(min(owner.replicas, base.MOST_REPLICAS)):
        member = json.loads(owner.member.manifest)
        member["metadata"]["name"] = f"{owner.name}-{index}"
        member["metadata"].setdefault("annotations", {})[REVISION] = owner.member.name
        yield member


def _has_pods(document: Document) -> bool:
    """It has the name of a workload's kind, or containers or an image anywhere in its spec."""
    named = any(document.kind[1] == name for _, name in CONTROLLERS)
    return named or _has_containers(document.value.get("spec"))


def _has_containers(value: object, depth: int = 12) -> bool:
    if isinstance(value, dict):
        if isinstance(value.get("containers"), list) or isinstance(value.get("image"), str):
            return True
        value = list(value.values())
    return (
        isinstance(value, list) and depth > 0 and any(_has_containers(v, depth - 1) for v in value)
    )
