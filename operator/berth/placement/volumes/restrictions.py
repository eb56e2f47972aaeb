"""Volumes that pods cannot share, and the number that a node can attach."""

from collections.abc import Iterator

from berth.ledger.ledger import Ledger
from berth.model.pods import Pod
from berth.placement.base import ROOM, Refusal, When
from berth.placement.volumes.pvcs import Claims, about

DISK = "node(s) had no available disk"
ONE_POD = (
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode "
    "already in-use by another pod"
)
LIMIT = "node(s) exceed max volume count"


def refusals(ledger: Ledger, pod: Pod, claims: Claims, when: When) -> Iterator[Refusal]:
    tallies = ledger.tallies
    mark: tuple[str, ...]
    for disk in pod.constraints.disks:
        mark = ("disk", disk.driver, disk.identity, *(() if disk.exclusive else ("exclusive",)))
        if (counts := tallies.of(mark).of(when.obstacles)) is not None:
            yield Refusal(DISK, counts > 0, (mark,), counts)
    for claim in claims.all:
        mark = "user", claim.namespace, claim.name
        single = "ReadWriteOncePod" in claim.access_modes
        if single and (counts := tallies.of(mark).of(when.obstacles)) is not None:
            reason = about(ONE_POD, claim)
            yield Refusal(reason, ledger.nodes.present, (mark,), counts, everywhere=True)
    yield from _attach_limits(ledger, pod, claims, when)


def _attach_limits(ledger: Ledger, pod: Pod, claims: Claims, when: When) -> Iterator[Refusal]:
    storage = ledger.storage
    for driver, volumes in storage.needs(pod).members.items():
        full = storage.slots(driver, later=when is When.LATER).exceeded_by(volumes)
        mine = (claim for claim in claims.all if storage.attached_as(claim)[0] == driver)
        reason = about(f"{LIMIT} of {driver}", *mine)
        yield Refusal(reason, full, (ROOM, "attachments", *claims.topics), culprits=full)
