"""A move: a pod is evicted to make room for a job, and room is held for its replacement."""

from typing import NamedTuple

from berth.model.objects import ObjectRef


def stand_in_for(uid: str) -> str:
    """The UID of the expected pod that holds room for the replacement of this one."""
    return f"{uid}-replacement"


class Move(NamedTuple):
    pod: ObjectRef
    controller: str
    """The UID of the controller that makes the replacement."""
    since: float
    until: float = 0
    """When the room is released if no replacement has come. Zero once the move is over."""
    ordinal: int | None = None
    origin: str = ""
    node: str = ""
    """The destination."""
    queue: str = ""
    priority: int = 0
    requests: tuple[tuple[str, int], ...] = ()

    @property
    def stand_in(self) -> str:
        return stand_in_for(self.pod.uid)

    def over(self) -> "Move":
        """All that is needed to know its replacement, which the same job must not move again."""
        return Move(self.pod, self.controller, self.since, ordinal=self.ordinal)
