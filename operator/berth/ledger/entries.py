"""A task's entry in the ledger: a charge if it has room, and otherwise what it asks for."""

from berth.ledger import charges, run_times
from berth.ledger.charges import Charge
from berth.ledger.index.queue_usage import PendingRequest, TaskShape
from berth.ledger.state import LedgerState
from berth.model.holds import Hold
from berth.model.pods import Pod
from berth.model.resources import NOTHING, Resources
from berth.model.tasks import DEFAULT_QUEUE, UNKNOWN_QUEUE, Task
from berth.model.workloads import REPLICATED


def entry_of(ledger: LedgerState, task: Task) -> Charge | PendingRequest | None:
    if task.finished:
        return None
    uid, queue, reservations = task.uid, ledger.requested_queue(task), ledger.reservations
    admitted = ledger.queues.admits(queue, task.namespace)
    if ledger.unavailable and ledger.queue_hidden_by(task):
        admitted, queue = False, UNKNOWN_QUEUE
    elif not admitted:
        queue = DEFAULT_QUEUE
    if hold := ledger._holds.get(uid):
        node_set, inside = ledger.nodes.set_of(hold.node), reservations.held_within(hold)
        return charges.of_hold(task, hold, node_set, queue, inside, *_held(ledger, task, hold))
    if not task.node:
        asks = admitted and ledger.is_pending_for_us(task)
        if not asks or task.problem or task.is_placeholder:
            return None
        shape = TaskShape(ledger.node_rules(task), tuple(task.requests.items()))
        return PendingRequest(queue, task.requests, None if uid in ledger._blocked else shape)
    ours, node_set = ledger.is_responsible_for(task.scheduler), ledger.nodes.set_of(task.node)
    if pod := ledger.pods._by_uid.get(uid):
        inside = reservations.consumed_by(pod)
        evicted = uid in ledger._preemptor_of
        spared = uid in ledger.eviction_backoff or ledger.undefined_by(pod) is not None
        return charges.of_bound(
            pod,
            node_set,
            queue,
            inside,
            ours=ours,
            evicted=evicted,
            spared=spared,
            min_runtime=ledger.queues._min_runtime.get(queue, 0),
            booked_from=reservations.evicts_at(pod),
            movable=ours and _is_movable(ledger, pod, queue),
            now=ledger.now,
        )
    # Another scheduler's Reservation has its room whatever Berth makes of it.
    if task.problem and ours:
        return None
    reservation, devices = reservations.effective[uid], ledger.devices
    consumers = [ledger._charges[each] for each in reservations.consumers[uid]]
    unused = NOTHING
    if held := reservation.status.devices:
        used = {device for each in consumers for device in devices.usage.devices_of(each)}
        unused, _ = devices.inventory.amounts(each for each in held if each.device not in used)
    return charges.of_reservation(reservation, node_set, queue, consumers, unused)


def _is_movable(ledger: LedgerState, pod: Pod, queue: str) -> bool:
    """Whether it has opted in, and its controller will make a pod that can go elsewhere."""
    opted = ledger.queues._movable.get(queue) if pod.movable is None else pod.movable
    if not opted or pod.gang or pod.terms or pod.problem or (controller := pod.controller) is None:
        return False
    if any(not each.template for each in pod.claim_refs):
        return False  # A named claim keeps its devices for as long as any pod uses it.
    owner = next(run_times.owners(ledger, pod), None)
    return controller.kind in REPLICATED if owner is None else owner.will_replace > 0


def _held(ledger: LedgerState, task: Task, hold: Hold) -> tuple[Resources, Resources]:
    """A hold's amounts and overlap. One that names no devices for its claims has the estimate."""
    needs, devices = task.devices, hold.allocation.devices
    if needs is None or (needs.claims and not devices):
        return task.requests, NOTHING
    return ledger.devices.amounts(task, needs.stated, devices)
