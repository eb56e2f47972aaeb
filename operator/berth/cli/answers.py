"""Load what `explain` needs from the cluster, and run the Explainer on it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from berth.cli import placed_devices
from berth.cli.errors import fail
from berth.cli.reading import Target, read
from berth.errors import SetupError
from berth.explain.dry_run import DryRunScheduler
from berth.explain.tasks import Explainer, Explanation, recorded
from berth.kube import kinds
from berth.kube.client.api import Client
from berth.kube.informer import list_once
from berth.ledger.ledger import Ledger
from berth.model.reservations import Phase, Reservation
from berth.model.resources import is_extended
from berth.model.settings import Settings
from berth.model.tasks import Reason, Task

_NAME = re.compile(r"[a-z0-9](?:[-.a-z0-9]*[a-z0-9])?")
_KINDS = {
    **dict.fromkeys(("", "po", "pod", "pods"), kinds.PODS),
    **dict.fromkeys(("reservation", "reservations", "reservation.berth.dev"), kinds.RESERVATIONS),
}


class LeftOut(NamedTuple):
    """A document whose pods are not judged."""

    document: str
    file: str
    message: str


class Answer(NamedTuple):
    items: list[tuple[str, Explanation]]
    """Each with the kind and name of the document that it is from, if it is from one."""
    notes: list[str]
    left_out: Sequence[LeftOut] = ()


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
    return Answer([("", found)], devices_note(why, [task]))


def _only_recorded(task: Task, why: str) -> Answer:
    note = f"This is only what the scheduler last recorded, since {why}."
    return Answer([("", recorded(task))], [note])


def _needs_dra(ledger: Ledger, task: Task) -> bool:
    """It has claims, or asks for a device that no device plugin offers."""
    names = filter(is_extended, task.stated_requests)
    return bool(task.claim_refs) or not all(map(ledger.devices.inventory.has_plugin, names))


def devices_note(why: str, tasks: list[Task]) -> list[str]:
    asks = any(is_extended(name) for task in tasks for name in task.stated_requests)
    return [f"DRA devices are left out, since {why}."] if why and asks else []
