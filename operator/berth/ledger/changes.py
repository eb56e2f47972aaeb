"""What has happened to the ledger since the cycle last looked."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from berth.ledger.charges import Charge
from berth.model.pods import GangKey


@dataclass(slots=True)
class Changes:
    charges: dict[str, Charge | None] = field(default_factory=dict)
    """Each charge as it was, so that a change that was undone is seen to be none."""
    tasks: dict[str, None] = field(default_factory=dict)
    nodes: set[str] = field(default_factory=set)
    events: set[Hashable] = field(default_factory=set)
    reservations: dict[str, None] = field(default_factory=dict)
    """Reservations, their sets, operating pods and placeholders."""
    gangs: set[GangKey] = field(default_factory=set)
    gone: set[str] = field(default_factory=set)

    def __bool__(self) -> bool:
        return any(
            (self.charges, self.tasks, self.nodes, self.events, self.reservations, self.gangs)
        )
