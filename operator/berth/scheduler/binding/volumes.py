"""Volumes as a part of an allocation: choosing them, asking for them, and waiting for them."""

from collections.abc import Iterable

from berth.ledger.devices.window import Window
from berth.ledger.events import VolumeChanged, WakeEvent
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.ledger import Ledger
from berth.model.holds import Allocation, Hold, VolumeChoice
from berth.model.pods import Pod
from berth.model.tasks import Reason
from berth.placement import node_affinity
from berth.placement.filter import PodFilter
from berth.placement.volumes import pvcs
from berth.scheduler.binding.part import Progress
from berth.scheduler.decisions import BindVolumes, Decision


class VolumeBinder:
    name = "volumes"
    failure_reason = "PodVolumesBindFailure"
    waiting_reason = Reason.BINDING_VOLUMES

    def reserve(
        self, pod_filter: PodFilter, node_info: NodeInfo, allocation: Allocation, window: Window
    ) -> Allocation:
        choices = pod_filter.volumes_on(node_info)
        return allocation._replace(volumes=choices) if choices else allocation

    def pre_bind(self, ledger: Ledger, pod: Pod, hold: Hold) -> Decision | None:
        return BindVolumes(pod, hold) if hold.allocation.volumes else None

    def check(self, ledger: Ledger, pod: Pod, hold: Hold, *, late: bool) -> Progress:
        progress, written = Progress([], []), self.name not in hold.unwritten
        for choice in hold.allocation.volumes:
            name = f'persistentvolumeclaim "{choice.claim.name}"'
            state = _state(ledger, choice, hold.node) if written else ""
            if state or (state == "" and late):
                progress.failures.append(f"{name} {state or 'was not bound in time'}")
            elif state == "":
                progress.awaited.append(name)
        return progress

    def wake_events(self, ledger: Ledger, pod: Pod, hold: Hold) -> Iterable[WakeEvent]:
        chosen = (VolumeChanged(each.volume) for each in hold.allocation.volumes if each.volume)
        return (*pvcs.of(ledger, pod).wake_events, *chosen)


def _state(ledger: Ledger, choice: VolumeChoice, node: str) -> str | None:
    """None if the claim is ready, the cause if it has failed, and otherwise empty."""
    storage, node_info = ledger.storage, ledger.nodes.live(node)
    claim = storage.claims.by_uid.get(choice.claim.uid)
    if claim is None or claim.terminating:
        return "was deleted"
    if claim.bound:
        volume = storage.volumes.get_by_key(claim.volume)
        if volume is None or node_info is None:
            return ""
        reaches = node_affinity.matching(ledger.nodes, volume.affinity)[node_info.row]
        return None if reaches else f'was bound to "{volume.name}", which {node} cannot reach'
    if choice.volume:
        volume = storage.volumes.get_by_key(choice.volume)
        return "" if volume and volume.names(claim) else f'lost its volume "{choice.volume}"'
    if not claim.selected_node:
        return f"was refused by its provisioner for node {choice.node}"
    if claim.selected_node != choice.node:
        return f"is being provisioned for {claim.selected_node}"
    return ""
