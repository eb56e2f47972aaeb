"""Convert manifests to the model values that the ledger would hold once they are applied."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from berth.cli.manifests import claims, expand, validate_devices
from berth.cli.manifests.defaults import POLICIES, Admission
from berth.cli.manifests.load import Document
from berth.cli.manifests.validate import review, suggest
from berth.kube import kinds
from berth.kube.parse import workloads
from berth.kube.parse.values import EMPTY, Invalid, Json
from berth.kube.wellknown import REVISION
from berth.ledger.ledger import Ledger
from berth.model.claims import ResourceClaim, ResourceClaimTemplate
from berth.model.maintenance import MaintenanceWindow
from berth.model.objects import Object
from berth.model.pods import Pod
from berth.model.reservations import Reservation, ReservationSet
from berth.model.storage import PV, PVC
from berth.model.tasks import Task
from berth.model.times import timestamp
from berth.model.workloads import Workload

_READ = {
    (each.api_version, each.name)
    for kind in kinds.KINDS
    for each in kind.versions
    if kind.model is not Workload
}
_KNOWN = {*_READ, *POLICIES, *expand.WORKLOADS}
_NAMESPACED = {
    *("Pod", "PersistentVolumeClaim", "PodGroup", "PodDisruptionBudget", "LimitRange"),
    *("ResourceClaim", "ResourceClaimTemplate"),
    *("CSIStorageCapacity", *(kind for _, kind in expand.WORKLOADS)),
}
_LEFT_AS_THEY_ARE = (
    Pod,
    PVC,
    PV,
    Reservation,
    ReservationSet,
    ResourceClaim,
    ResourceClaimTemplate,
)
"""Kinds for which an existing object is kept: reapplying undoes no placement, or is refused."""
_NEWER_THAN_ANY = 2**62


@dataclass
class DryApplyResult:
    objects: list[Object] = field(default_factory=list)
    """What is new to the cluster, or changed."""
    tasks: list[tuple[str, Task]] = field(default_factory=list)
    """The pods and Reservations, each with the kind and name of the document that it is from."""
    notes: list[str] = field(default_factory=list)


def check(documents: list[Document]) -> None:
    """Find the faults that can be found without a cluster."""
    for document in documents:
        api_version, kind = document.kind
        if document.kind in _KNOWN:
            review(document)
            continue
        # A group with a dot may be another project's, with a Job or a Queue of its own.
        group = api_version.rpartition("/")[0]
        if group == validate_devices.GROUP and kind in validate_devices.SPECS:
            message = f"explain reads {kind} as {group}/v1, not as {api_version}"
            raise document.fault(message, "apiVersion")
        near = {
            name: version
            for version, name in sorted(_KNOWN)
            if "." not in group or version.startswith(f"{group}/")
        }
        if name := suggest(kind, near):
            message = f"no such kind as {api_version} {kind}: did you mean {near[name]} {name}?"
            raise document.fault(message, "apiVersion" if name == kind else "kind")


def draft(
    documents: list[Document], policies: list[Json], ledger: Ledger, namespace: str
) -> DryApplyResult:
    """Simulate applying documents that passed `check`. `policies` are the cluster's defaults."""
    result, numbers = DryApplyResult(), count()

    def created(raw: Json) -> Json:
        number, given = next(numbers), raw["metadata"]
        metadata = {
            key: given[key] for key in ("labels", "annotations", "ownerReferences") if key in given
        } | {
            "name": given.get("name") or f"{given['generateName']}#{number}",
            "uid": f"draft-{number}",
            "resourceVersion": str(_NEWER_THAN_ANY + number),
            "creationTimestamp": timestamp(ledger.now),
        }
        if raw["kind"] in _NAMESPACED:
            metadata["namespace"] = given.get("namespace") or namespace
        # Keep a Node's status: it holds the allocatable resources.
        status = raw.get("status", EMPTY) if raw["kind"] == "Node" else EMPTY
        return raw | {"metadata": metadata, "status": status}

    def values(raw: Json) -> Iterator[Object]:
        raw = created(raw)
        if (raw["apiVersion"], raw["kind"]) in expand.WORKLOADS:
            made = list(expand.pods_of(raw))
            yield workloads.workload(expand.controller_of(raw))
        else:
            yield (value := kinds.parse(admission.admit(raw)))
            made = list(expand.ephemeral_claims(raw)) if isinstance(value, Pod) else []
            if isinstance(value, MaintenanceWindow) and value.problem:
                raise Invalid(value.problem)
            if isinstance(value, ReservationSet):
                made = list(_members(value))
        for each in made:
            yield from values(each)

    own = (created(each.value) for each in documents if each.kind in POLICIES)
    admission = Admission([*policies, *own])
    seen: dict[object, Object] = {}
    sources: list[tuple[Document, str, Object]] = []
    for document in documents:
        metadata = document.value.get("metadata")
        name = (
            metadata.get("name", metadata.get("generateName")) if isinstance(metadata, dict) else ""
        )
        title = f"{document.kind[1]} {name}"
        if document.kind in _READ or document.kind in expand.WORKLOADS:
            for value in _or_fault(document, title, values(document.value)):
                if seen.setdefault((type(value), value.key), value) is value:
                    _enter(result, title, value, ledger)
                    sources.append((document, title, value))
                else:
                    result.notes.append(f"{title} is given twice, and the first counts.")
        elif _has_pods(document.value):
            result.notes.append(f"{title} is left out: explain cannot tell which pods it makes.")
    for document, title, value in sources:
        try:
            claims.check_admin_access(value, result.objects, ledger)
        except Invalid as error:
            raise document.fault(f"{title}: {error}") from None
    result.objects = claims.instantiate(result.objects, ledger)
    result.notes = list(dict.fromkeys(result.notes))
    return result


def _or_fault(document: Document, title: str, values: Iterator[Object]) -> list[Object]:
    """Collect `values`, turning parser errors into BadManifest.

    The parsers rely on the API server's validation, of which `review` repeats only a part.
    """
    try:
        return list(values)
    except Invalid as error:
        raise document.fault(f"{title}: {error}") from None
    except KeyError as error:
        raise document.fault(f"{title} lacks the required field {error}") from None
    except (TypeError, AttributeError, ValueError, RecursionError):
        raise document.fault(f"{title} has a field of the wrong type") from None


def _enter(result: DryApplyResult, title: str, value: Object, ledger: Ledger) -> None:
    live = ledger.stores[type(value)].get_by_key(value.key)
    if live and isinstance(value, _LEFT_AS_THEY_ARE):
        result.notes.append(f"{title}: what exists already is taken as it is in the cluster.")
        task = ledger.task(live.uid)
    else:
        result.objects.append(value)
        task = value.template if isinstance(value, Reservation) else None
        task = value if isinstance(value, Pod) else task
        if task and task.node:
            result.notes.append(f"{title} sets nodeName, so no scheduler checks that it fits.")
    if task:
        result.tasks.append((title, task))


def _members(owner: ReservationSet) -> Iterator[Json]:
    for index in range(min(owner.replicas, expand.MOST_REPLICAS)):
        member = json.loads(owner.member.manifest)
        member["metadata"]["name"] = f"{owner.name}-{index}"
        member["metadata"].setdefault("annotations", {})[REVISION] = owner.member.name
        yield member


def _has_pods(value: object, depth: int = 8) -> bool:
    if isinstance(value, dict):
        if isinstance(value.get("containers"), list):
            return True
        value = list(value.values())
    return isinstance(value, list) and depth > 0 and any(_has_pods(v, depth - 1) for v in value)
