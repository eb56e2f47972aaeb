"""The life cycle of an allocation, applied to each of its parts."""

from berth.ledger.events import WakeEvent
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.ledger import Ledger
from berth.model.holds import Allocation
from berth.model.pods import Pod
from berth.placement.filter import PodFilter
from berth.scheduler.binding.part import AllocationPart
from berth.scheduler.binding.volumes import VolumeBinder
from berth.scheduler.state.decision_sink import DecisionSink

VOLUMES = VolumeBinder()
PARTS: tuple[AllocationPart, ...] = (VOLUMES,)


def reserve(pod_filter: PodFilter, node_info: NodeInfo, allocation: Allocation) -> Allocation:
    """Complete an allocation that names its node. It is in force once a hold holds it."""
    for part in PARTS:
        allocation = part.reserve(pod_filter, node_info, allocation)
    return allocation


def pre_bind(ledger: Ledger, sink: DecisionSink, pod: Pod) -> bool:
    """Ask for the writes that come before the Binding. Returns whether there are any."""
    hold, unwritten = ledger.holds[pod.uid], []
    for part in PARTS:
        if decision := part.pre_bind(pod, hold):
            sink.emit(decision)
            unwritten.append(part.name)
    if unwritten:
        ledger.set_unwritten(pod.uid, frozenset(unwritten))
    return bool(unwritten)


def wake_events(ledger: Ledger, pod: Pod) -> set[WakeEvent]:
    hold = ledger.holds[pod.uid]
    return {event for part in PARTS for event in part.wake_events(ledger, pod, hold)}
