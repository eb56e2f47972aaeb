"""The derived half of the ledger: every charge, and every total and index that sums them."""

from typing import NamedTuple

from berth.ledger.changes import Changes
from berth.ledger.charges import Charge
from berth.ledger.index.gang_members import GangIndex
from berth.ledger.index.node_table import NodeTable
from berth.ledger.index.pod_counts import PodCounts
from berth.ledger.index.preemptible import PreemptibleIndex
from berth.ledger.index.queue_usage import QueueUsage
from berth.ledger.index.reservations import ReservationIndex
from berth.ledger.index.volumes import VolumeIndex
from berth.model.objects import Namespace
from berth.model.resources import Resources
from berth.util.store import Store


class PendingRequest(NamedTuple):
    """What a task that has no room yet wants of its queue."""

    queue: str
    requests: Resources


class Aggregates:
    """`post` is the only way in: it takes back what a UID had before it adds what it has now."""

    def __init__(self) -> None:
        self.charges: dict[str, Charge] = {}
        self.pending_requests: dict[str, PendingRequest] = {}
        self.changes = Changes()
        self.namespaces: Store[Namespace] = Store()
        self.nodes = NodeTable()
        self.pod_counts = PodCounts(self.nodes, self.charges, self.namespaces)
        self.preemptible = PreemptibleIndex(self.nodes, self.charges)
        self.queues = QueueUsage()
        self.storage = VolumeIndex(self.nodes)
        self.reservations = ReservationIndex()
        self.gangs = GangIndex()

    def replace_entry(self, uid: str, entry: Charge | PendingRequest | None) -> set[str]:
        """Returns the Reservations whose rest this changes."""
        if asked := self.pending_requests.pop(uid, None):
            self.queues.apply_pending(*asked, -1)
        old = self.charges.pop(uid, None)
        new = entry if isinstance(entry, Charge) else None
        if isinstance(entry, PendingRequest):
            self.pending_requests[uid] = entry
            self.queues.apply_pending(*entry, 1)
        if old or new:
            self.changes.charges.setdefault(uid, old)
        if old:
            self._apply(old, -1)
        if new:
            self.charges[uid] = new
            self._apply(new, 1)
        return {
            charge.reservation_uid for charge in (old, new) if charge and charge.reservation_uid
        }

    def _apply(self, charge: Charge, sign: int) -> None:
        row = self.nodes.apply(charge, sign)
        self.pod_counts.apply(charge, row, sign)
        self.preemptible.apply(charge, row, sign)
        self.queues.apply(charge, sign)
        self.storage.apply(charge, sign)
        if charge.reservation_uid:
            self.reservations.consumers.apply(charge.reservation_uid, charge.pod.uid, sign)
