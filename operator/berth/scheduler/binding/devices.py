"""Devices as a part of an allocation: choosing them, writing them to claims, and undoing that."""

from collections.abc import Iterable, Iterator

from berth.ledger.devices.window import Window
from berth.ledger.events import ClusterEvent, ResourceClaimChanged, WakeEvent
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.ledger import Ledger
from berth.model.claims import ClaimAllocation, ResourceClaim, own_key, same_devices
from berth.model.holds import Allocation, Hold
from berth.model.pods import Pod
from berth.model.tasks import Reason, Task
from berth.placement.devices import held as held_devices
from berth.placement.devices.allocator import Terms
from berth.placement.filter import PodFilter
from berth.scheduler.binding.part import Progress
from berth.scheduler.decisions import AllocateDevices, DeallocateDevices, Decision
from berth.scheduler.state.context import Context
from berth.scheduler.state.wait_condition import WaitCondition


class DeviceBinder:
    name = "devices"
    failure_reason = "PodDevicesBindFailure"
    waiting_reason = Reason.BINDING_DEVICES

    def reserve(
        self, pod_filter: PodFilter, node_info: NodeInfo, allocation: Allocation, window: Window
    ) -> Allocation | None:
        """The devices that the allocation has already are preferred."""
        if pod_filter.devices is None:
            return allocation._replace(devices=()) if allocation.devices else allocation
        preferred = {result.device for each in allocation.devices for result in each.results}
        found = pod_filter.devices.allocate(node_info, Terms(window, preferred or ()))
        if found is None:  # The search that chose the node may have been a long one.
            found = pod_filter.devices.allocate(node_info, Terms(window, thorough=True))
        return None if found is None else allocation._replace(devices=found)

    def pre_bind(self, ledger: Ledger, pod: Pod, hold: Hold) -> Decision | None:
        """The hold may end while a write is on its way, so the ledger counts the write too."""
        for each in hold.allocation.devices:
            ledger.set_claim_write(each.key, pod.uid, each)
        return AllocateDevices(pod, hold) if hold.allocation.devices else None

    def check(self, ledger: Ledger, pod: Pod, hold: Hold, *, late: bool) -> Progress:
        if self.name in hold.unwritten:
            return Progress([], ["its claims were not written in time"] * late, is_writing=True)
        progress = Progress([], [])
        for held in hold.allocation.devices:
            if problem := claim_problem(ledger, pod, held):
                progress.failures.append(problem)
            elif (claim := ledger.devices.usage.claim(held.key)) and claim.awaited:
                name = f'{claim.awaited[0]} of resourceclaim "{claim.name}"'
                # Pods that share the claim give up together, or it would never be deallocated.
                if late or ledger.now >= claim.allocated_at + ledger.settings.volumes.bind_timeout:
                    progress.failures.append(f"{name} did not become true in time")
                else:
                    progress.awaited.append(name)
        if device := held_devices.unpublished(ledger, hold.allocation.devices):
            progress.awaited.append(f"device {device} to be published again")
        return progress

    def wake_events(self, ledger: Ledger, pod: Pod, hold: Hold) -> Iterable[WakeEvent]:
        keys = [ResourceClaimChanged(each.key) for each in hold.allocation.devices]
        return (*keys, ClusterEvent.DEVICES) if keys else ()


def claim_problem(ledger: Ledger, pod: Pod, held: ClaimAllocation) -> str:
    """What is wrong with a claim that has been written for the pod, if anything."""
    claim = ledger.devices.usage.claim(held.key)
    if claim is None:
        return "one of its claims was deleted"
    name = f'resourceclaim "{claim.name}"'
    if claim.terminating:
        return f"{name} was deleted"
    if claim.results is None or pod.uid not in claim.reserved_for:
        return f"{name} is no longer allocated to it"
    if not same_devices(claim.results, held.results):
        return f"{name} was given other devices"
    return f"{name} reports {claim.failure}" if claim.failure else ""


def on_written(context: Context, uid: str, keys: Iterable[str]) -> None:
    """None of the writes for this pod can land any more."""
    for key in keys:
        context.ledger.set_claim_write(key, uid, None)


def allocated_node(ledger: Ledger, pod: Pod) -> str:
    """The node for which all a waiting pod's claims have been allocated, if they name one."""
    if not ledger.is_pending_for_us(pod):
        return ""
    keys = [each.key for each in pod.devices.claims] if pod.devices else []
    claims = [*map(ledger.devices.usage.claim, keys), *_own_claims(ledger, pod)]
    if not all(each and pod.uid in each.reserved_for for each in claims):
        return ""
    nodes = {each.node for each in claims if each and each.node}
    return nodes.pop() if len(nodes) == 1 else ""


def undo_leftovers(context: Context, pod: Pod) -> None:
    """Undo what an attempt that is over has written. The writer sees that no Binding can land."""
    ledger, hold = context.ledger, context.ledger.holds.get(pod.uid)
    if ledger.is_pending_for_us(pod) and (hold is None or hold.pipelined):
        for claim in _leftovers(ledger, pod):
            _deallocate(context, pod, claim)


def give_up_unused(context: Context, task: Task) -> None:
    """The task fits nowhere, so free its claims that are allocated though no pod uses them."""
    if task.devices and type(task) is Pod:
        usage = context.ledger.devices.usage
        for claim in filter(None, (usage.claim(each.key) for each in task.devices.claims)):
            is_unused = not (claim.reserved_for or claim.uid in usage.held_for)
            if claim.results is not None and claim.protected and is_unused:
                _deallocate(context, task, claim)


def awaited_undo(context: Context, members: Iterable[Task]) -> WaitCondition | None:
    """A job is not placed again until its last attempt has been undone, and its back-off is over.

    Its own undoing changes its claims, which would otherwise bring it back at once.
    """
    ledger, events, until = context.ledger, set[WakeEvent](), context.ledger.now
    for pod in (each for each in members if type(each) is Pod):
        keys = {each.allocation_key for each in _leftovers(ledger, pod)}
        keys.update(e for e in _keys(pod) if pod.uid in ledger.devices.usage.writes.get(e, ()))
        events.update(map(ResourceClaimChanged, keys))
        if pod.devices and (backoff := context.queue.info(pod).backoff):
            until = max(until, backoff.retry_at)
    if until > ledger.now:
        return WaitCondition(None, until=until)
    return WaitCondition(None, frozenset(events), is_demand=True) if events else None


def _deallocate(context: Context, pod: Pod, claim: ResourceClaim) -> None:
    ledger, key = context.ledger, claim.allocation_key
    if pod.uid not in ledger.devices.usage.writes.get(key, ()):
        ledger.set_claim_write(key, pod.uid, ClaimAllocation(key, ()))
        context.sink.emit(DeallocateDevices(pod, claim))


def _leftovers(ledger: Ledger, pod: Pod) -> Iterator[ResourceClaim]:
    usage = ledger.devices.usage
    for ref in pod.claim_refs:
        claim = usage.claims.get_by_key((pod.namespace, ref.claim))
        if claim and pod.uid in claim.reserved_for:
            yield claim
    yield from _own_claims(ledger, pod)


def _own_claims(ledger: Ledger, pod: Pod) -> Iterator[ResourceClaim]:
    """Those that were made for the pod's extended resources."""
    usage = ledger.devices.usage
    claims = (usage.claims.by_uid[uid] for uid in usage.with_key[own_key(pod.uid)])
    return (each for each in claims if each.protected or not each.terminating)


def _keys(pod: Pod) -> Iterator[str]:
    yield own_key(pod.uid)
    yield from (each.key for each in (pod.devices.claims if pod.devices else ()))
