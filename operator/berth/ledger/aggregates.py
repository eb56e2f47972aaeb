"""The derived half of the ledger: every charge, and every total and index that sums them.

Outside this package they can only be read: the mappings are views, and the methods that change an
index begin with an underscore, which ruff lets no other package call.
"""

from collections.abc import Mapping
from types import MappingProxyType

from berth.ledger.changes import Changes
from berth.ledger.charges import Charge
from berth.ledger.devices.index import DeviceIndex
from berth.ledger.index.budgets import BudgetIndex
from berth.ledger.index.ending import EndingIndex
from berth.ledger.index.gang_members import GangIndex
from berth.ledger.index.node_table import NodeTable
from berth.ledger.index.pod_counts import PodCounts
from berth.ledger.index.preemptible import PreemptibleIndex
from berth.ledger.index.protected import ProtectedIndex
from berth.ledger.index.queue_tree import QueueTree
from berth.ledger.index.queue_usage import PendingRequest, QueueUsage
from berth.ledger.index.reservations import ReservationIndex
from berth.ledger.index.volumes import VolumeIndex
from berth.model.flavors import Flavor
from berth.model.objects import Namespace
from berth.model.settings import Settings
from berth.util.store import Store


class Aggregates:
    changes: Changes
    settings: Settings

    def _reset(self) -> None:
        self._charges: dict[str, Charge] = {}
        self._pending_requests: dict[str, PendingRequest] = {}
        self.charges: Mapping[str, Charge] = MappingProxyType(self._charges)
        self.pending_requests: Mapping[str, PendingRequest] = MappingProxyType(
            self._pending_requests
        )
        self.namespaces: Store[Namespace] = Store()
        self.nodes = NodeTable()
        self.pod_counts = PodCounts(self.nodes, self.charges, self.namespaces)
        self.preemptible = PreemptibleIndex(self.nodes)
        self.ending = EndingIndex(self.nodes, self.charges)
        self.budgets = BudgetIndex(strict=self.settings.preemption.disruption_budgets == "strict")
        self.protected = ProtectedIndex(
            self.preemptible, self.charges, self.pod_counts, self.budgets
        )
        self.flavors: Store[Flavor] = Store()
        self.queues = QueueTree()
        self.usage = QueueUsage(self.queues)
        self.storage = VolumeIndex(self.nodes)
        self.devices = DeviceIndex(self.nodes, self.charges)
        self.reservations = ReservationIndex()
        self.gangs = GangIndex()

    def _replace_entry(self, uid: str, entry: Charge | PendingRequest | None) -> set[str]:
        """Take a task's old entry out of every sum, and put the new one in.

        Returns the Reservations that either entry is charged to.
        """
        if asked := self._pending_requests.pop(uid, None):
            self._apply_pending(asked, -1)
        old = self._charges.pop(uid, None)
        new = entry if isinstance(entry, Charge) else None
        if isinstance(entry, PendingRequest):
            self._pending_requests[uid] = entry
            self._apply_pending(entry, 1)
        if old or new:
            self.changes.charges.setdefault(uid, old)
        if old:
            self._apply(old, -1)
        if new:
            self._charges[uid] = new
            self._apply(new, 1)
        return {each.reservation_uid for each in (old, new) if each and each.reservation_uid}

    def _set_preemptibility(self, old: Charge, new: Charge) -> None:
        """No amount changes. This happens twice to each pod that waits for a write."""
        self._charges[new.task.uid] = self.nodes.by_name[new.node]._charges[new.task.uid] = new
        for charge, sign in ((old, -1), (new, 1)):
            self.protected._apply(charge, sign)
            self.preemptible._apply(charge, sign)
            self.ending._apply(charge, sign)
        self.changes.charges.setdefault(new.task.uid, old)
        self.changes.usage.add(new.queue)
        self.changes.demand.add((new.queue, None))

    def _apply_pending(self, asked: PendingRequest, sign: int) -> None:
        self.usage._apply_pending(asked, sign)
        self.changes.usage.add(asked.queue)
        self.changes.demand.add((asked.queue, asked.shape))

    def _apply(self, charge: Charge, sign: int) -> None:
        self.protected._apply(charge, sign)
        row = self.nodes._apply(charge, sign)
        self.pod_counts._apply(charge, row, sign)
        self.preemptible._apply(charge, sign)
        self.ending._apply(charge, sign)
        self.usage._apply(charge, sign)
        self.changes.usage.add(charge.queue)
        self.changes.demand.add((charge.queue, None))
        self.storage._apply(charge, sign)
        if charge.task.devices or charge.devices:
            self.devices.usage._apply(charge, sign)
        if charge.reservation_uid:
            self.reservations.consumers._apply(charge.reservation_uid, charge.task.uid, sign)
