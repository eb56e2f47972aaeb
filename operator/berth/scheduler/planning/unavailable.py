"""What has to wait while a kind cannot be read."""

from collections.abc import Iterator

from berth.ledger.ledger import Ledger
from berth.model.claims import DEVICE_MODELS, ResourceClaimTemplate
from berth.model.flavors import Flavor
from berth.model.objects import KOORDINATOR, DisruptionBudget, Unavailable
from berth.model.pods import Pod
from berth.model.reservation_terms import KOORDINATOR_PREFIX
from berth.model.reservations import Reservation, ReservationSet
from berth.model.storage import STORAGE_MODELS
from berth.model.tasks import Task
from berth.model.topology import HyperNode, Topology
from berth.model.usage import Usage


def awaited_by(ledger: Ledger, task: Task) -> Unavailable | None:
    """An unavailable kind without which the task cannot be placed, if there is one."""
    # Others may have been evicted for a promise, so it stands on the objects as last seen.
    holds = task.uid in ledger.holds
    needed = filter(None, _needed_by(ledger, task))
    return next((kind for kind in needed if not (holds and kind.was_listed)), None)


def awaited_by_evictions(ledger: Ledger) -> Unavailable | None:
    return ledger.unavailable.get((DisruptionBudget, "policy"))


def _needed_by(ledger: Ledger, task: Task) -> Iterator[Unavailable | None]:
    unavailable = ledger.unavailable
    yield ledger.undefined_by(task)
    queues = ledger.queues
    path = [queues.by_name[name] for name in queues.ancestors[ledger.queue_of(task)]]
    if any(scope.flavor for queue in path for scope in queue.scoped):
        yield unavailable.get((Flavor, "berth.dev"))
    if any(queue.budget for queue in path):
        yield unavailable.get((Usage, "berth.dev"))
    if task.constraints.claims or task.constraints.disks:
        yield from (kind for (model, _), kind in unavailable.items() if model in STORAGE_MODELS)
    if task.claim_refs or task.devices:
        unread = [ResourceClaimTemplate] if type(task) is Pod else []
        needed = {*DEVICE_MODELS} - {*unread}
        yield from (kind for (model, _), kind in unavailable.items() if model in needed)
    if task.gang and (task.gang.topology or task.gang.subgroups):
        yield from (
            kind for (model, _), kind in unavailable.items() if model in (Topology, HyperNode)
        )
    if not isinstance(task, Pod):
        reservation = ledger.reservations.effective[task.uid]
        model = ReservationSet if reservation.member_of else Reservation
        yield unavailable.get((model, reservation.group))
    elif (
        task.reservation_affinity.required
        and task.reservation_affinity.prefix == KOORDINATOR_PREFIX
    ):
        yield unavailable.get((Reservation, KOORDINATOR))
