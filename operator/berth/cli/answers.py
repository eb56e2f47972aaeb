"""What `explain` answers, and the answer for one task of a cluster that has been read."""

from collections.abc import Sequence
from typing import NamedTuple

from berth.explain.cluster import WindowView
from berth.explain.dry_run import DryRunScheduler
from berth.explain.jobs import JobView
from berth.explain.quota import QueueDetail
from berth.explain.tasks import Explainer, Explanation, recorded
from berth.kube.informer import list_once
from berth.kube.informer.past_evictions import PastEviction
from berth.ledger.ledger import Ledger
from berth.model.resources import is_extended
from berth.model.tasks import Reason, Task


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
    jobs: Sequence[JobView] = ()
    """Those that the items belong to."""
    evictions: Sequence[PastEviction] = ()
    queue: QueueDetail | None = None
    window: WindowView | None = None


def for_task(ledger: Ledger, task: Task) -> Answer:
    return for_tasks(ledger, [("", task)])


def for_tasks(ledger: Ledger, tasks: Sequence[tuple[str, Task]]) -> Answer:
    """Each task comes with its title. The ledger is left as the dry run leaves it."""
    explainer, why = Explainer(DryRunScheduler(ledger)), list_once.without_devices(ledger)
    items = [(title, explainer.explain(task)) for title, task in tasks]
    if why and any(e.reason == Reason.UNAVAILABLE or _needs_dra(ledger, e.task) for _, e in items):
        return only_recorded(tasks, why)
    return Answer(items, devices_note(why, [task for _, task in tasks]))


def only_recorded(tasks: Sequence[tuple[str, Task]], why: str) -> Answer:
    note = f"This is only what the scheduler last recorded, since {why}."
    return Answer([(title, recorded(task)) for title, task in tasks], [note])


def _needs_dra(ledger: Ledger, task: Task) -> bool:
    """It has claims, or asks for a device that no device plugin offers."""
    names = filter(is_extended, task.stated_requests)
    return bool(task.claim_refs) or not all(map(ledger.devices.inventory.has_plugin, names))


def devices_note(why: str, tasks: list[Task]) -> list[str]:
    asks = any(is_extended(name) for task in tasks for name in task.stated_requests)
    return [f"DRA devices are left out, since {why}."] if why and asks else []
