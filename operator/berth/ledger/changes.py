"""What has happened to the ledger since the cycle last looked."""

from dataclasses import dataclass, field

from berth.ledger.charges import Charge
from berth.ledger.events import WakeEvent
from berth.ledger.index.queue_usage import TaskShape
from berth.model.gangs import GangKey
from berth.model.pods import Pod


@dataclass(slots=True)
class Changes:
    charges: dict[str, Charge | None] = field(default_factory=dict)
    """Each charge as it was, so that a change that was undone is seen to be none."""
    tasks: dict[str, None] = field(default_factory=dict)
    nodes: set[str] = field(default_factory=set)
    events: set[WakeEvent] = field(default_factory=set)
    reservations: dict[str, None] = field(default_factory=dict)
    """Reservations, their sets, operating pods and placeholders."""
    consumers: dict[str, list[Pod]] = field(default_factory=dict)
    """By Reservation, the pods newly seen bound into it. They may have ended or gone since."""
    gangs: set[GangKey] = field(default_factory=set)
    gone: set[str] = field(default_factory=set)
    queues: set[str] = field(default_factory=set)
    """The Queues that were written, if only their status, and those below one that changed."""
    flavors: bool = False
    """A Flavor was written, if only its status."""
    windows: set[str] = field(default_factory=set)
    """The MaintenanceWindows that were written, or that have begun or ended."""
    budget_selectors: bool = False
    """A disruption budget covers other pods than it did."""
    inventory: bool = False
    """Slices, classes or taint rules have changed, which the ledger has yet to work through."""
    claims: set[str] = field(default_factory=set)
    """By key, the DRA claims that changed, or whose devices did."""
    devices_freed: set[str] = field(default_factory=set)
    """The nodes that reach a device which a claim has given back, or will."""
    usage: set[str] = field(default_factory=set)
    """The queues whose own totals may have changed, or that have gained or lost descendants."""
    demand: set[tuple[str, TaskShape | None]] = field(default_factory=set)
    """The same, with the shape if a waiting task is why. Fair shares empty it as they read it."""

    def __bool__(self) -> bool:
        parts = self.charges, self.tasks, self.nodes, self.events, self.reservations, self.gangs
        return bool(self.queues or self.windows) or self.flavors or self.inventory or any(parts)
