"""Volumes that pods cannot share, and the number that a node can attach."""

from collections.abc import Iterator

from berth.ledger.ledger import Ledger
from berth.model.pods import Pod
from berth.placement.base import ROOM, FilterFailure, View
from berth.placement.volumes.pvcs import Claims, about

DISK = "node(s) had no available disk"
ONE_POD = (
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode "
    "already in-use by another pod"
)
LIMIT = "node(s) exceed max volume count"


def refusals(ledger: Ledger, pod: Pod, claims: Claims, view: View) -> Iterator[FilterFailure]:
    pod_counts = ledger.pod_counts
    conflict_key: tuple[str, ...]
    for disk in pod.constraints.disks:
        conflict_key = (
            "disk",
            disk.driver,
            disk.identity,
            *(() if disk.exclusive else ("exclusive",)),
        )
        if (counts := pod_counts.of(conflict_key).of(view.obstacles)) is not None:
            yield FilterFailure(DISK, counts > 0, (conflict_key,), counts)
    for claim in claims.all:
        conflict_key = "user", claim.namespace, claim.name
        single = "ReadWriteOncePod" in claim.access_modes
        if single and (counts := pod_counts.of(conflict_key).of(view.obstacles)) is not None:
            reason = about(ONE_POD, claim)
            yield FilterFailure(
                reason, ledger.nodes.present, (conflict_key,), counts, everywhere=True
            )
    yield from _attach_limits(ledger, pod, claims, view)


def _attach_limits(ledger: Ledger, pod: Pod, claims: Claims, view: View) -> Iterator[FilterFailure]:
    storage = ledger.storage
    for driver, volumes in storage.needs(pod).members.items():
        full = storage.slots(driver, later=view is View.FUTURE).exceeded_by(volumes)
        mine = (claim for claim in claims.all if storage.attached_as(claim)[0] == driver)
        reason = about(f"{LIMIT} of {driver}", *mine)
        yield FilterFailure(
            reason, full, (ROOM, "attachments", *claims.wake_events), resolvable_by_preemption=full
        )
