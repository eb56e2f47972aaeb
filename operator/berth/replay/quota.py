"""The Queues and Flavors of a replay: fitting them to its nodes, and what looks wrong in them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from berth.ledger.ledger import Ledger
from berth.model.flavors import Flavor
from berth.model.queues import Queue
from berth.model.settings import Settings
from berth.model.tasks import DEFAULT_QUEUE
from berth.replay.workload import MODEL, Workload
from berth.scheduler.controllers import flavor as flavor_controller
from berth.scheduler.quota.status import QueueStatuses
from berth.scheduler.state.context import Context

T = TypeVar("T", bound=Queue | Flavor)

_MODELS_SHOWN = 10


class FlavorError(ValueError):
    """A Flavor cannot be applied to the nodes. The message names it."""


def with_manifests(workload: Workload, manifests: Sequence[Queue | Flavor]) -> Workload:
    """Any Queues replace the workload's own, and so do any Flavors.

    A live cluster keeps those whose names are not given, as with `kubectl apply`.
    """
    queues = tuple(each for each in manifests if isinstance(each, Queue))
    flavors = tuple(each for each in manifests if isinstance(each, Flavor))
    if workload.live:
        queues, flavors = _applied(workload.queues, queues), _applied(workload.flavors, flavors)
    else:
        flavors = tuple(_by_model(each, workload.models) for each in flavors)
    return replace(workload, queues=queues or workload.queues, flavors=flavors or workload.flavors)


def empty_cluster(workload: Workload, settings: Settings, now: float = 0) -> Ledger:
    """All but the jobs."""
    ledger, live = Ledger(settings, now if workload.is_present else 0), workload.live
    for value in (*workload.flavors, *workload.nodes, *_queues(workload)):
        ledger.put(value)
    if live:
        ledger.set_unavailable(live.unavailable)
        for value in live.objects:
            ledger.put(value)
    ledger.advance(now)
    return ledger


def warnings(workload: Workload, settings: Settings) -> list[str]:
    """What the statuses of the Flavors and Queues would warn of in a cluster."""
    ledger = empty_cluster(workload, settings)
    shares = Context(ledger).shares
    shares.refresh(ledger.changes)
    statuses, found = QueueStatuses(ledger, shares), list[str]()
    for flavor in workload.flavors:
        nodes, overlap = flavor_controller.status(ledger, flavor)
        texts = "" if nodes else "It has no node.", overlap
        found += (f"Flavor {flavor.name}: {text}" for text in texts if text)
    for name in dict.fromkeys(queue.name for queue in workload.queues):
        status = statuses.of(name)
        found += (f"Queue {name}: {text}" for text in (status.problem, status.warning) if text)
    return found


def unknown_queues(workload: Workload) -> list[str]:
    """Those that jobs name, and that no Queue defines."""
    known = {"", DEFAULT_QUEUE, *(queue.name for queue in workload.queues)}
    return sorted({job.queue for job in workload.jobs} - known)


def _applied(own: Sequence[T], given: Sequence[T]) -> tuple[T, ...]:
    names = {each.name for each in given}
    return *(each for each in own if each.name not in names), *given


def _by_model(flavor: Flavor, models: set[str]) -> Flavor:
    """Nodes have only a model, so the Flavor's label is taken to name one, whatever its key."""
    values = {str(value).casefold() for value in flavor.node_labels.values()}
    if len(values) == 1 and values <= models:
        return replace(flavor, node_labels={MODEL: values.pop()})
    labels = ", ".join(f"{key}={value}" for key, value in flavor.node_labels.items())
    known = ", ".join(sorted(models)[:_MODELS_SHOWN]) + (
        ", ..." if len(models) > _MODELS_SHOWN else ""
    )
    problem = f"({labels}) matches no node" if labels else "has no spec.nodeLabels"
    advice = f"give it one label whose value is one of: {known}" if models else "these have none"
    raise FlavorError(f"Flavor {flavor.name} {problem}. Replayed nodes have only a model; {advice}")


def _queues(workload: Workload) -> Iterable[Queue]:
    """Listed jobs have no namespace, so every queue admits them. One not given has weight 1."""
    if workload.is_present:
        return workload.queues
    given = [replace(queue, namespaces=None) for queue in workload.queues]
    return *given, *(Queue(uid=f"queue {name}", name=name) for name in unknown_queues(workload))
