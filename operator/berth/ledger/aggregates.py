"""The derived half of the ledger: every charge, and every total and index that sums them."""

from typing import NamedTuple

from berth.ledger.changes import Changes
from berth.ledger.charges import Charge
from berth.ledger.index.gang_members import Rolls
from berth.ledger.index.node_table import NodeTable
from berth.ledger.index.pod_counts import Tallies
from berth.ledger.index.preemptible import Ranks
from berth.ledger.index.queue_usage import Accounts
from berth.ledger.index.reservations import Reserved
from berth.ledger.index.volumes import Storage
from berth.model.objects import Namespace
from berth.model.resources import Resources
from berth.util.store import Store


class Ask(NamedTuple):
    """What a task that has no room yet wants of its queue."""

    queue: str
    requests: Resources


class Books:
    """`post` is the only way in: it takes back what a UID had before it adds what it has now."""

    def __init__(self) -> None:
        self.charges: dict[str, Charge] = {}
        self.asks: dict[str, Ask] = {}
        self.changes = Changes()
        self.namespaces: Store[Namespace] = Store()
        self.nodes = NodeTable()
        self.tallies = Tallies(self.nodes, self.charges, self.namespaces)
        self.ranks = Ranks(self.nodes, self.charges)
        self.accounts = Accounts()
        self.storage = Storage(self.nodes)
        self.reserved = Reserved()
        self.rolls = Rolls()

    def post(self, uid: str, entry: Charge | Ask | None) -> set[str]:
        """Returns the Reservations whose rest this changes."""
        if asked := self.asks.pop(uid, None):
            self.accounts.ask(*asked, -1)
        old = self.charges.pop(uid, None)
        new = entry if isinstance(entry, Charge) else None
        if isinstance(entry, Ask):
            self.asks[uid] = entry
            self.accounts.ask(*entry, 1)
        if old or new:
            self.changes.charges.setdefault(uid, old)
        if old:
            self._apply(old, -1)
        if new:
            self.charges[uid] = new
            self._apply(new, 1)
        return {charge.inside for charge in (old, new) if charge and charge.inside}

    def _apply(self, charge: Charge, sign: int) -> None:
        row = self.nodes.apply(charge, sign)
        self.tallies.apply(charge, row, sign)
        self.ranks.apply(charge, row, sign)
        self.accounts.apply(charge, sign)
        self.storage.apply(charge, sign)
        if charge.inside:
            self.reserved.inside.apply(charge.inside, charge.pod.uid, sign)
