"""Look up a pod's PVCs, and classify them as bound, being provisioned, unbound or unusable."""

from dataclasses import dataclass, field

from berth.ledger.events import (
    ClaimChanged,
    ClusterEvent,
    DriverChanged,
    StorageCapacityChanged,
    StorageClassChanged,
    VolumeChanged,
    WakeEvent,
)
from berth.ledger.ledger import Ledger
from berth.model.storage import PV, PVC
from berth.model.tasks import Task


@dataclass(slots=True)
class Claims:
    all: list[PVC] = field(default_factory=list)
    bound: list[tuple[PVC, PV]] = field(default_factory=list)
    selected: list[tuple[PVC, str]] = field(default_factory=list)
    """Claims that are being provisioned for a node."""
    unbound: list[PVC] = field(default_factory=list)
    """Claims that wait for their first consumer, smallest first."""
    problems: list[str] = field(default_factory=list)
    unusable: set[str] = field(default_factory=set)
    """The names of the claims that have a problem."""
    wake_events: set[WakeEvent] = field(default_factory=set)


_NONE = Claims()


def of(ledger: Ledger, task: Task) -> Claims:
    """Look up and classify the task's PVCs. The result may be shared, so do not modify it."""
    if not task.constraints.claims:
        return _NONE
    found, storage = Claims(), ledger.storage
    for use in task.constraints.claims:
        found.wake_events.add(ClaimChanged(task.namespace, use.name))
        claim = storage.claims.get_by_key((task.namespace, use.name))
        if claim is None:
            problem = "is not created yet" if use.ephemeral else "not found"
        elif use.ephemeral and claim.controller_uid != task.uid:
            problem = "was not created for this pod"
        else:
            found.all.append(claim)
            problem = _classify(ledger, claim, found)
        if problem:
            found.unusable.add(use.name)
            found.problems.append(f'persistentvolumeclaim "{use.name}" {problem}')
    found.unbound.sort(key=lambda claim: claim.size)
    return found


def about(reason: str, *claims: PVC) -> str:
    """Append the names of the claims to a filter failure's reason."""
    names = " and ".join(f'"{claim.name}"' for claim in claims)
    return f"{reason} for claim{'s' * (len(claims) > 1)} {names}" if claims else reason


def _classify(ledger: Ledger, claim: PVC, into: Claims) -> str:
    """Add the claim to the right list of `into`. Returns why it is unusable, or ""."""
    storage = ledger.storage
    if claim.terminating:
        return "is being deleted"
    if claim.bound or claim.lost:
        into.wake_events.add(VolumeChanged(claim.volume))
        volume = storage.volumes.get_by_key(claim.volume)
        if claim.lost or volume is None:
            return f'is bound to non-existent persistentvolume "{claim.volume}"'
        into.bound.append((claim, volume))
        return ""
    into.wake_events.add(StorageClassChanged(claim.storage_class))
    storage_class = storage.classes.get_by_key(claim.storage_class)
    if claim.storage_class and storage_class is None:
        return f'is unbound and its storage class "{claim.storage_class}" does not exist'
    if storage_class is None or not storage_class.waits_for_pod or claim.volume:
        return "is not bound yet (pod has unbound immediate PersistentVolumeClaims)"
    into.wake_events.update(
        (StorageCapacityChanged(claim.storage_class), DriverChanged(storage_class.provisioner))
    )
    _, node, _ = next(iter(storage.assumed_claims[claim.namespace, claim.name]), ("", "", ""))
    if claim.selected_node and not ledger.nodes.live(claim.selected_node):
        into.wake_events.add(ClusterEvent.NODES)
        return (
            f"is being provisioned for node {claim.selected_node}, which does not exist: "
            "remove its volume.kubernetes.io/selected-node annotation"
        )
    if claim.selected_node or node:
        into.selected.append((claim, claim.selected_node or node))
    else:
        into.unbound.append(claim)
    return ""
