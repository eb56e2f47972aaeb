"""Reading a pod's owner before the pod is placed, since the owner may make it a gang's member.

Most kinds are watched, and a read only bridges the moment by which a pod's event
may come first. Other owners are read when a pod needs them, and forgotten with their last pod.
"""

from collections.abc import Iterable

from berth.ledger.events import ClusterEvent, WakeEvent, WorkloadChanged
from berth.ledger.ledger import Ledger
from berth.model import membership
from berth.model.objects import ObjectRef
from berth.model.pods import Pod
from berth.model.tasks import Reason, ScheduledCondition
from berth.model.times import NEVER
from berth.model.workloads import WATCHED_KINDS, Workload
from berth.scheduler.decisions import ReadWorkload
from berth.scheduler.state.context import Context
from berth.scheduler.state.wait_condition import WaitCondition
from berth.scheduler.state.workload_reads import Read

FRESH_SECONDS = 10.0
"""A new pod has an owner read again that was read longer ago than this."""
POLL_SECONDS = 30.0
"""The same for an owner that states a minimum, for as long as its pods wait."""
_SILENT_SECONDS = 2.0


def observe(context: Context, uids: Iterable[str]) -> None:
    """Ask for the owners that these pods need."""
    ledger, reads = context.ledger, context.workload_reads
    for due in reads.deadlines.due(ledger.now):
        _poll(context, due)
    for pod in filter(None, map(ledger.pods.by_uid.get, uids)):
        key = pod.position.owner
        if key is None or not needs_owner(ledger, pod):
            continue
        read, workload = reads.by_key.get(key), ledger.owner_of(pod).workload
        if workload and key.kind in WATCHED_KINDS:
            if workload.parent and not ledger.owner_of(pod).parent:
                _ask_for_parent(context, pod, workload.parent)
            continue
        is_new = pod.pending and pod.uid not in context.queue.infos
        stale = read and is_new and ledger.now > read.at + FRESH_SECONDS
        unread = read is None and (is_new or not (workload or pod.pending))
        if unread or (read and read.answered and (stale or read.uid != pod.position.owner_uid)):
            _ask(context, pod, key)
        if pod.running and not workload and not (read := reads.by_key[key]).answered:
            read.spared.append(pod.uid)
            ledger.back_off_eviction(pod.uid, ledger.now + POLL_SECONDS)


def on_read(context: Context, decision: ReadWorkload, found: Workload | None) -> None:
    ledger, key = context.ledger, decision.key
    if (read := context.workload_reads.by_key.get(key)) is None:
        return
    read.answered, read.at = True, ledger.now
    context.workload_reads.deadlines.set(key, ledger.now + POLL_SECONDS)
    for uid in filter(ledger.eviction_backoff.__contains__, read.spared):
        ledger.back_off_eviction(uid, ledger.now)
    if found and (key in ledger.pods_of or key.kind in WATCHED_KINDS):
        ledger.put(found)
    for uid in list(context.queue.listeners[WorkloadChanged(key)]):
        context.queue.activate(uid)


def awaited(context: Context, pod: Pod) -> WaitCondition | None:
    """Why the pod must wait for its owner, if it must."""
    ledger, key = context.ledger, pod.position.owner
    if key is None:
        return None
    workload = ledger.owner_of(pod).workload
    for each in (key, workload and workload.parent):
        if each and (read := context.workload_reads.by_key.get(each)) and not read.answered:
            known = each.kind in WATCHED_KINDS and ledger.workloads.get_by_key(each)
            if not ((known and workload) or read.polled or ledger.undefined_by(pod)):
                events, speaks_at = frozenset([WorkloadChanged(each)]), read.at + _SILENT_SECONDS
                if ledger.now < speaks_at:
                    return WaitCondition(None, events, speaks_at)
                message = f"Berth has not been able to read its owner, the {each.kind} {each.name}."
                return WaitCondition(ScheduledCondition(Reason.UNAVAILABLE, message), events)
    inferred = membership.is_inferred(pod.position, workload, ledger.settings)
    if inferred and not (workload or pod.gang or pod.position.roles or ledger.undefined_by(pod)):
        message = f"Its gang is inferred from the {key.kind} {key.name}, which does not exist."
        wakes = frozenset[WakeEvent]([WorkloadChanged(key), ClusterEvent.QUEUES])
        return WaitCondition(ScheduledCondition(Reason.GANG, message), wakes)
    return None


def needs_owner(ledger: Ledger, pod: Pod) -> bool:
    """A running pod needs it only if it was in a gang that it does not state itself."""
    if ledger.is_pending_for_us(pod):
        return True
    started = pod.running and pod.record.gang_started
    return started and pod.gang is None and ledger.is_responsible_for(pod.scheduler)


def _ask(context: Context, pod: Pod, key: ObjectRef, *, polled: bool = False) -> None:
    uid = pod.position.owner_uid if key == pod.position.owner else ""
    context.workload_reads.by_key[key] = Read(context.ledger.now, uid, polled)
    context.workload_reads.deadlines.set(key, NEVER)
    context.sink.emit(ReadWorkload(pod, key))


def _ask_for_parent(context: Context, pod: Pod, key: ObjectRef) -> None:
    if (
        context.ledger.settings.gangs.infers_from(key.kind)
        and key not in context.workload_reads.by_key
    ):
        _ask(context, pod, key)


def _poll(context: Context, key: ObjectRef) -> None:
    """Forget a read that no pod waits on, or repeat it if its answer may be why they wait."""
    ledger, workload = context.ledger, context.ledger.workloads.get_by_key(key)
    pods = map(ledger.pods.by_uid.__getitem__, ledger.pods_of[key])
    polls = workload and workload.options.min_member and key.kind not in WATCHED_KINDS
    if polls and (pod := next(filter(ledger.is_pending_for_us, pods), None)):
        _ask(context, pod, key, polled=True)
    else:
        del context.workload_reads.by_key[key]
