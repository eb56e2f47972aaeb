"""What is remembered of a gang whose expected members hold room."""

from dataclasses import dataclass

from berth.ledger.index.gang_members import MemberState
from berth.ledger.ledger import Ledger
from berth.model.gangs import GangKey
from berth.model.holds import PipelineCause
from berth.model.record import ExpectedRoom, ExpectedShape
from berth.model.resources import Resources
from berth.model.times import NEVER

_LONGEST_RECORDED = 24_000
"""Characters of node names. The rest of the room is not held again after a restart."""
_MOST_SHAPES = 16


@dataclass(slots=True)
class Expectation:
    total: Resources
    """What the gang asks for once all have come, with `pods` only if their number is known."""
    recorded_on: str = ""
    """The UID of the member whose record lists the room."""
    until: float = NEVER
    """Set if the members were deleted, and are expected to be made anew."""
    empty_since: float | None = None
    """Since when the gang has had no pod at all."""

    @property
    def is_restart(self) -> bool:
        return self.until != NEVER

    def recorded(self, ledger: Ledger, key: GangKey) -> ExpectedRoom | None:
        shapes: dict[tuple[tuple[str, int], ...], dict[str, int]] = {}
        length, cause = 0, PipelineCause.AHEAD
        for task in ledger.gangs.members(key).in_state(MemberState.EXPECTED):
            if (hold := ledger.holds.get(task.uid)) and length < _LONGEST_RECORDED:
                nodes = shapes.setdefault(tuple(sorted(task.requests.items())), {})
                length += 0 if hold.node in nodes else len(hold.node) + 8
                nodes[hold.node], cause = nodes.get(hold.node, 0) + 1, max(cause, hold.cause)
        room = tuple(ExpectedShape(shape, tuple(nodes.items())) for shape, nodes in shapes.items())
        total = tuple(sorted(self.total.items()))
        return ExpectedRoom(room[:_MOST_SHAPES], total, cause, self.until) if room else None
