"""Volumes that pods cannot share, and the number that a node can attach."""

from collections.abc import Iterator

from berth.ledger.ledger import Ledger
from berth.model.pods import Pod
from berth.placement.claims import Claims
from berth.placement.rule import ROOM, Refusal, When

DISK = "node(s) had no available disk"
ONE_POD = "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode"
LIMIT = "node(s) exceed max volume count"


def refusals(ledger: Ledger, pod: Pod, claims: Claims, when: When) -> Iterator[Refusal]:
    tallies = ledger.tallies
    for disk in pod.constraints.disks:
        mark = ("disk", disk.identity) if disk.exclusive else ("disk", disk.identity, "exclusive")
        if (counts := tallies.of(mark).of(when.obstacles)) is not None:
            yield Refusal(DISK, counts > 0, (mark,), counts)
    for claim in claims.all:
        mark = "user", claim.namespace, claim.name
        single = "ReadWriteOncePod" in claim.access_modes
        if single and (counts := tallies.of(mark).of(when.obstacles)) is not None:
            reason = f'{ONE_POD} already in-use by another pod: "{claim.name}"'
            yield Refusal(reason, ledger.nodes.present, (mark,), counts, everywhere=True)
    yield from _attach_limits(ledger, pod, claims, when)


def _attach_limits(ledger: Ledger, pod: Pod, claims: Claims, when: When) -> Iterator[Refusal]:
    storage, later = ledger.storage, when is When.LATER
    needs = storage.needs(pod)
    if not needs:
        return
    # A volume that a pod on the node has already takes no further slot there.
    sharing = {node for c in claims.all for _, node in storage.users[c.namespace, c.name]}
    for disk in pod.constraints.disks:
        sharing.update(each.node for each in ledger.tallies.counted_in(("disk", disk.identity)))
    for driver in sorted({driver for driver, _ in needs}):
        mine = {each for each in needs if each[0] == driver}
        slots = storage.free_slots(driver, later=later)
        full = slots < len(mine)
        for room in filter(None, map(ledger.nodes.live, sharing)):
            if full[room.row]:
                new = mine - storage.attached(room, later=later)[0]
                full[room.row] = bool(new) and slots[room.row] < len(new)
        yield Refusal(LIMIT, full, (ROOM, "attachments", *claims.topics), culprits=full)
