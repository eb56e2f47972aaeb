"""Load what `explain` needs from files and the cluster, and run the Explainer on it."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

from berth.cli import placed_devices
from berth.cli.errors import fail
from berth.cli.manifests import defaults, dry_apply, load
from berth.cli.manifests.load import BadManifest, Document
from berth.cli.reading import Target, read
from berth.errors import SetupError
from berth.explain.dry_run import DryRunScheduler
from berth.explain.tasks import Explainer, Explanation, recorded
from berth.kube import kinds
from berth.kube.client.api import Client, Json
from berth.kube.informer import list_once
from berth.ledger.ledger import Ledger
from berth.model.claims import DEVICE_MODELS
from berth.model.reservations import Phase, Reservation
from berth.model.resources import is_extended
from berth.model.settings import Settings
from berth.model.tasks import Reason, Task

_NAME = re.compile(r"[a-z0-9](?:[-.a-z0-9]*[a-z0-9])?")
_KINDS = {
    **dict.fromkeys(("", "po", "pod", "pods"), kinds.PODS),
    **dict.fromkeys(("reservation", "reservations", "reservation.berth.dev"), kinds.RESERVATIONS),
}


class Answer(NamedTuple):
    items: list[tuple[str, Explanation]]
    """Each with the kind and name of the document that it is from, if it is from one."""
    notes: list[str]


def for_name(target: Target, argument: str, namespace: str | None) -> Answer:
    word, _, name = argument.rpartition("/")
    if (kind := _KINDS.get(word.lower())) is None:
        fail(f"explain takes POD or reservation/NAME, not {argument}; -n names the namespace")
    for each in (name, namespace):
        if each is not None and not _NAME.fullmatch(each):
            fail(f"{each!r} is not a name that an object can have; for a file, use -f")

    async def reader(api: Client, settings: Settings) -> Answer:
        scope = (namespace or api.login.namespace) if kind is kinds.PODS else ""
        if (raw := await api.get(kind.path(scope, name))) is None:
            where = f" in namespace {scope}" if scope else ""
            hint = "; for a file, use -f" if Path(argument).is_file() else ""
            raise SetupError(f"there is no {kind.name} {name}{where}{hint}")
        alone = Ledger(settings)
        alone.put(value := kind.parse(raw))
        pod = alone.task(value.uid)
        assert pod is not None
        is_booked = isinstance(value, Reservation) and value.status.phase is Phase.WAITING
        if not (pod.pending or is_booked):
            found, notes = await placed_devices.add(api, recorded(pod), value, raw)
            return Answer([("", found)], notes)
        try:
            ledger = await list_once.load_ledger(api, settings)
        except list_once.Forbidden as error:
            return _only_recorded(pod, str(error))
        if (pod := ledger.task(value.uid)) is None:
            raise SetupError(f"{kind.name} {name} has just been deleted")
        return for_task(ledger, pod)

    return read(target, reader)


def for_task(ledger: Ledger, task: Task) -> Answer:
    found = Explainer(DryRunScheduler(ledger)).explain(task)
    why = list_once.without_devices(ledger)
    if why and (found.reason == Reason.UNAVAILABLE or _needs_dra(ledger, task)):
        return _only_recorded(task, why)
    return Answer([("", found)], _left_out(why, [task]))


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
    return Answer(items, [*applied.notes, *_left_out(why, tasks)])


def _only_recorded(task: Task, why: str) -> Answer:
    note = f"This is only what the scheduler last recorded, since {why}."
    return Answer([("", recorded(task))], [note])


def _needs_dra(ledger: Ledger, task: Task) -> bool:
    """It has claims, or asks for a device that no device plugin offers."""
    names = filter(is_extended, task.stated_requests)
    return bool(task.claim_refs) or not all(map(ledger.devices.inventory.has_plugin, names))


def _left_out(why: str, tasks: list[Task]) -> list[str]:
    asks = any(is_extended(name) for task in tasks for name in task.stated_requests)
    return [f"DRA devices are left out, since {why}."] if why and asks else []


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
