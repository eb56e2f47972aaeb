"""`explain -f`: read files, and run the Explainer on the pods that they would make."""

import sys
from collections.abc import Iterator
from pathlib import Path

from berth.cli.answers import Answer, LeftOut, devices_note
from berth.cli.errors import fail
from berth.cli.manifests import defaults, dry_apply, load, stages
from berth.cli.manifests.controllers import train_job, volcano
from berth.cli.manifests.load import BadManifest, Document
from berth.cli.reading import Target, read
from berth.kube.client.api import Client, Json
from berth.kube.informer import list_once
from berth.kube.parse.positions import TRAIN_JOB
from berth.ledger.ledger import Ledger
from berth.model.claims import DEVICE_MODELS
from berth.model.settings import Settings


def for_files(target: Target, paths: list[Path], namespace: str | None) -> Answer:
    async def reader(api: Client, settings: Settings) -> tuple[Ledger, list[Json], str]:
        ledger = await list_once.load_ledger(api, settings)
        policies = await defaults.policies(api, _runtime_kinds(found))
        return ledger, policies, namespace or api.login.namespace

    try:
        given = {_name(path): _documents(path) for path in dict.fromkeys(paths)}
        if empty := [name for name, documents in given.items() if not documents]:
            fail(f"nothing in {', '.join(empty)} makes a pod or a Reservation. It is empty.")
        found = [document for documents in given.values() for document in documents]
        dry_apply.check(found)
        serving = next(_scheduler_names([each.value for each in found]), "")
        ledger, policies, default_namespace = read(target._replace(serving=serving), reader)
        applied = dry_apply.draft(found, policies, ledger, default_namespace)
    except BadManifest as error:
        fail(str(error))
    _require_verdicts(given, applied)
    return for_draft(ledger, applied)


def for_draft(ledger: Ledger, applied: dry_apply.DryApplyResult) -> Answer:
    tasks, why = [task for _, task in applied.tasks], list_once.without_devices(ledger)
    has_dra = any(isinstance(each, DEVICE_MODELS) for each in applied.objects)
    if why and (has_dra or any(each.claim_refs for each in tasks)):
        fail(f"{why}: ask an administrator for the ClusterRole berth-viewer")
    left_out = [LeftOut(*each) for each in applied.left_out]
    notes = [*applied.notes, *devices_note(why, tasks)]
    return Answer(stages.explain(ledger, applied), notes, left_out)


def _require_verdicts(given: dict[str, list[Document]], applied: dry_apply.DryApplyResult) -> None:
    """Each `-f` must have a pod that is judged, unless it has no workload and another has."""
    unjudged = [*applied.left_out, *applied.without_pods]
    for name, documents in given.items():
        files = {each.file for each in documents}
        causes = [each.message for each in unjudged if each.file in files]
        if causes and files.isdisjoint(applied.judged_files):
            fail(" ".join([f"nothing in {name} makes a pod that explain can judge.", *causes]))
    if not applied.tasks:
        kinds = sorted({each.kind[1] for documents in given.values() for each in documents})
        fail(
            f"nothing in {', '.join(given)} makes a pod or a Reservation. "
            f"There is only: {', '.join(kinds)}."
        )


def _runtime_kinds(documents: list[Document]) -> set[str]:
    """Those that are needed from the cluster, so that other files need no right to list them."""
    own = {
        (each.kind[1], each.value["metadata"].get("name"))
        for each in documents
        if each.kind in defaults.RUNTIMES
    }
    named = {train_job.runtime_of(each.value) for each in documents if each.kind == TRAIN_JOB}
    return {kind for kind, _ in named - own}


def _scheduler_names(value: object, depth: int = 16) -> Iterator[str]:
    """Each kind keeps them somewhere else, so all is searched."""
    if isinstance(value, dict):
        names = value.get("batchScheduler"), value.get("schedulerName")
        yield from (each for each in names if each and isinstance(each, str))
        for each in value.values():
            yield from _scheduler_names(each, depth - 1) if depth else ()
        if (value.get("apiVersion"), value.get("kind")) == volcano.JOB:
            yield volcano.SCHEDULER
    elif isinstance(value, list) and depth:
        for each in value:
            yield from _scheduler_names(each, depth - 1)


def _name(path: Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def _documents(path: Path) -> list[Document]:
    if str(path) == "-":
        return load.read(sys.stdin.buffer.read(), _name(path))
    try:
        if not path.is_dir():
            return load.read(path.read_bytes(), str(path))
        files = (each for each in path.iterdir() if each.suffix in (".yaml", ".yml", ".json"))
        return [document for file in sorted(files) for document in _documents(file)]
    except OSError as error:
        raise BadManifest(f"cannot read {path}: {error.strerror}") from None
