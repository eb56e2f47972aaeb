"""`explain -f`: read files, and run the Explainer on the pods that they would make."""

import sys
from pathlib import Path

from berth.cli.answers import Answer, devices_note
from berth.cli.errors import fail
from berth.cli.manifests import defaults, dry_apply, load
from berth.cli.manifests.load import BadManifest, Document
from berth.cli.reading import Target, read
from berth.explain.dry_run import DryRunScheduler
from berth.explain.tasks import Explainer
from berth.kube.client.api import Client, Json
from berth.kube.informer import list_once
from berth.ledger.ledger import Ledger
from berth.model.claims import DEVICE_MODELS
from berth.model.settings import Settings


def for_files(target: Target, paths: list[Path], namespace: str | None) -> Answer:
    async def reader(api: Client, settings: Settings) -> tuple[Ledger, list[Json], str]:
        ledger = await list_once.load_ledger(api, settings)
        return ledger, await defaults.policies(api), namespace or api.login.namespace

    try:
        found = [document for path in paths for document in _documents(path)]
        dry_apply.check(found)
        ledger, policies, default_namespace = read(target, reader)
        applied = dry_apply.draft(found, policies, ledger, default_namespace)
    except BadManifest as error:
        fail(str(error))
    if not applied.tasks:
        names = ", ".join("standard input" if str(each) == "-" else str(each) for each in paths)
        fail(" ".join([f"nothing in {names} makes a pod or a Reservation.", *applied.notes]))
    return for_draft(ledger, applied)


def for_draft(ledger: Ledger, applied: dry_apply.DryApplyResult) -> Answer:
    tasks, why = [task for _, task in applied.tasks], list_once.without_devices(ledger)
    has_dra = any(isinstance(each, DEVICE_MODELS) for each in applied.objects)
    if why and (has_dra or any(each.claim_refs for each in tasks)):
        fail(f"{why}: ask an administrator for the ClusterRole berth-viewer")
    dry_run = DryRunScheduler(ledger)
    dry_run.add(applied.objects)
    explainer = Explainer(dry_run)
    items = [(title, explainer.explain(task)) for title, task in applied.tasks]
    return Answer(items, [*applied.notes, *devices_note(why, tasks)])


def _documents(path: Path) -> list[Document]:
    if str(path) == "-":
        return load.read(sys.stdin.buffer.read(), "standard input")
    try:
        if not path.is_dir():
            return load.read(path.read_bytes(), str(path))
        files = (each for each in path.iterdir() if each.suffix in (".yaml", ".yml", ".json"))
        return [document for file in sorted(files) for document in _documents(file)]
    except OSError as error:
        raise BadManifest(f"cannot read {path}: {error.strerror}") from None
