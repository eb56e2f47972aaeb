"""How far the volumes of an allocated task have come."""

from berth.ledger.holds import VolumeChoice
from berth.ledger.ledger import Ledger
from berth.model.pods import Pod
from berth.placement import node_affinity
from berth.scheduler.state.context import Context


def check_bindings(context: Context, pod: Pod) -> tuple[list[str], list[str]]:
    """The claims that are not bound yet, and every cause for which one never will be."""
    waits, causes, hold = [], [], context.ledger.holds[pod.uid]
    written = context.info(pod).volumes_written
    late = context.now >= hold.since + context.settings.volumes.bind_timeout
    for choice in hold.volumes:
        name = f'persistentvolumeclaim "{choice.claim.name}"'
        state = _volume(context.ledger, choice, hold.node) if written else ""
        if state or (state == "" and late):
            causes.append(f"{name} {state or 'was not bound in time'}")
        elif state == "":
            waits.append(name)
    return waits, causes


def _volume(ledger: Ledger, choice: VolumeChoice, node: str) -> str | None:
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
        return f"was refused by its provisioner for node {node}"
    return "" if claim.selected_node == node else f"is being provisioned for {claim.selected_node}"
