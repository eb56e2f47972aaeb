"""What a pod's owners and its queue say of its run time, and when a task would run."""

from collections.abc import Iterator
from dataclasses import replace

from berth.ledger.state import LedgerState
from berth.model.objects import ObjectRef
from berth.model.pods import Pod
from berth.model.reservations import ReservationTask
from berth.model.tasks import Task
from berth.model.times import NEVER
from berth.model.workloads import WATCHED_KINDS, Workload, workload_key

OWNER_LEVELS = 3
"""A Job, its JobSet and that one's TrainJob."""


def resolve(ledger: LedgerState, pod: Pod) -> Pod:
    """The pod with its owners' deadline and its queue's maxRuntime."""
    deadline = max_runtime = NEVER
    for owner in owners(ledger, pod) if pod.controllers else ():
        # A controller writes its start time after it has made the first pods.
        started = pod.created if owner.started is None else owner.started
        deadline = min(deadline, started + owner.active_deadline)
    if ledger.queues.max_runtime and _is_a_job(ledger, pod):
        max_runtime = ledger.queues.max_runtime.get(ledger.queue_of(pod), NEVER)
    timing = pod.timing
    if timing.deadline == deadline and timing.max_runtime == max_runtime:
        return pod
    return replace(pod, timing=timing._replace(deadline=deadline, max_runtime=max_runtime))


def controller_key(pod: Pod) -> ObjectRef | None:
    """The key of its controller, if that is of a watched kind."""
    ref = pod.controller
    if ref is None or ref.kind not in WATCHED_KINDS:
        return None
    return workload_key(ref.api_version, ref.kind, pod.namespace, ref.name)


def owners(ledger: LedgerState, pod: Pod) -> Iterator[Workload]:
    """Its controller, and then each one's own."""
    key = controller_key(pod)
    owner = ledger.workloads.get_by_key(key) if key else None
    if owner and pod.controller and owner.uid == pod.controller.uid:
        for _ in range(OWNER_LEVELS):
            yield owner
            if (owner := ledger.workloads.get_by_key(owner.parent)) is None:
                return


def period(ledger: LedgerState, task: Task, start: float | None = None) -> tuple[float, float]:
    """From when to when the task would have its room, if it started no earlier than `start`."""
    start = ledger.now if start is None else max(start, ledger.now)
    if isinstance(task, ReservationTask):
        reservation = ledger.reservations.effective[task.uid]
        return max(start, reservation.starts), reservation.expires
    return start, task.timing.end(start) + task.timing.grace


def _is_a_job(ledger: LedgerState, pod: Pod) -> bool:
    ours = ledger.is_responsible_for(pod.scheduler)
    return ours and not (pod.never_reclaimed or pod.placeholder_for)
