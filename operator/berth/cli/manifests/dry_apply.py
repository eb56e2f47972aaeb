"""Convert manifests to the model values that the ledger would hold once they are applied."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from berth.cli.manifests import claims, validate_devices
from berth.cli.manifests.controllers import CONTROLLERS
from berth.cli.manifests.controllers.base import CannotTell, Note, Wait
from berth.cli.manifests.creation import READ, Creator, read_as
from berth.cli.manifests.defaults import POLICIES
from berth.cli.manifests.load import Document
from berth.cli.manifests.validate import review, suggest
from berth.kube.parse.values import Invalid, InvalidField, Json
from berth.ledger.ledger import Ledger
from berth.model.claims import ResourceClaim, ResourceClaimTemplate
from berth.model.objects import Object
from berth.model.pods import Pod
from berth.model.reservations import Reservation, ReservationSet
from berth.model.storage import PV, PVC
from berth.model.tasks import Task

T = TypeVar("T")

_KNOWN = {*READ, *POLICIES, *CONTROLLERS}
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


class Unjudged(NamedTuple):
    title: str
    file: str
    message: str


@dataclass
class DryApplyResult:
    objects: list[Object] = field(default_factory=list)
    """What is new to the cluster, or changed."""
    tasks: list[tuple[str, Task]] = field(default_factory=list)
    """The pods and Reservations, each with the kind and name of the document that it is from."""
    waits: dict[str, Wait] = field(default_factory=dict)
    """By UID, what each pod that is not made at once waits for."""
    notes: list[str] = field(default_factory=list)
    left_out: list[Unjudged] = field(default_factory=list)
    """The workloads whose pods cannot be known."""
    without_pods: list[Unjudged] = field(default_factory=list)
    judged_files: set[str] = field(default_factory=set)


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
        if read_as(document.kind):
            continue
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
    result, creator = DryApplyResult(), Creator(documents, policies, ledger, namespace)
    seen: set[object] = set()
    sources: list[tuple[Document, str, Object]] = []
    for document in documents:
        title = _title(document)
        try:
            values = _or_fault(document, title, creator.create(document))
        except CannotTell as error:
            message = f"{title} is left out: {error}."
            result.left_out.append(Unjudged(title, document.file, message))
            result.notes.append(message)
            continue
        if any(isinstance(value, Pod | Reservation) for value in values):
            result.judged_files.add(document.file)
        elif document.kind in CONTROLLERS or document.kind[1] == "ReservationSet":
            result.without_pods.append(Unjudged(title, document.file, f"{title} has 0 replicas."))
            result.notes.append(result.without_pods[-1].message)
        if not creator.is_first(document):
            result.notes.append(f"{title} is given twice, and the first counts.")
            continue
        for value in values:
            if isinstance(value, Note):
                result.notes.append(f"{title}: {value.text}")
            elif (key := (type(value), value.key)) in seen:
                result.notes.append(f"{title} is given twice, and the first counts.")
            else:
                seen.add(key)
                _enter(result, title, value, ledger)
                sources.append((document, title, value))
    for document, title, value in sources:
        try:
            claims.check_admin_access(value, result.objects, ledger)
        except Invalid as error:
            raise document.fault(f"{title}: {error}") from None
    result.objects = claims.instantiate(result.objects, ledger)
    result.waits, result.notes = creator.waits, list(dict.fromkeys(result.notes))
    return result


def _title(document: Document) -> str:
    metadata = document.value.get("metadata")
    name = metadata.get("name", metadata.get("generateName")) if isinstance(metadata, dict) else ""
    return f"{document.kind[1]} {name}"


def _or_fault(document: Document, title: str, values: Iterator[T]) -> list[T]:
    """Collect `values`, turning parser errors into BadManifest.

    The parsers rely on the API server's validation, of which `review` repeats only a part.
    """
    try:
        return list(values)
    except InvalidField as error:
        raise document.fault(str(error), str(error)) from None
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
