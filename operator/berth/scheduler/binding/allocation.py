"""The life cycle of an allocation, applied to each of its parts."""

from berth.ledger.devices.window import Window
from berth.ledger.events import WakeEvent
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.ledger import Ledger
from berth.model.holds import Allocation
from berth.model.pods import Pod
from berth.placement.filter import PodFilter
from berth.scheduler.binding.devices import DeviceBinder
from berth.scheduler.binding.part import AllocationPart
from berth.scheduler.binding.volumes import VolumeBinder
from berth.scheduler.state.decision_sink import DecisionSink

VOLUMES, DEVICES = VolumeBinder(), DeviceBinder()
PARTS: tuple[AllocationPart, ...] = (VOLUMES, DEVICES)


def reserve(
    pod_filter: PodFilter, node_info: NodeInfo, allocation: Allocation, window: Window
) -> Allocation | None:
    """Complete an allocation that names its node. It is in force once a hold holds it."""
    for part in PARTS:
        if (found := part.reserve(pod_filter, node_info, allocation, window)) is None:
            return None
        allocation = found
    return allocation


def pre_bind(ledger: Ledger, sink: DecisionSink, pod: Pod) -> bool:
    """Ask for the writes that come before the Binding. Returns whether there are any."""
    hold, unwritten = ledger.holds[pod.uid], []
    for part in PARTS:
        if decision := part.pre_bind(ledger, pod, hold):
            sink.emit(decision)
            unwritten.append(part.name)
    if unwritten:
        ledger.set_unwritten(pod.uid, frozenset(unwritten))
    return bool(unwritten)


def wake_events(ledger: Ledger, pod: Pod) -> set[WakeEvent]:
    hold = ledger.holds[pod.uid]
    return {event for part in PARTS for event in part.wake_events(ledger, pod, hold)}
