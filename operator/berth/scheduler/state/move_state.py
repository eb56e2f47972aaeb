"""The moves that are under way, and those that were made for jobs that still wait."""

from berth.ledger.ledger import Ledger
from berth.model.moves import Move
from berth.model.pods import Pod
from berth.model.times import NEVER

_CLOCK_SKEW = 5.0
"""A pod's creation time is the API server's."""


class MoveState:
    def __init__(self) -> None:
        self.open: dict[str, Move] = {}
        """By the UID of the pod that is moved."""
        self.by_job: dict[str, dict[str, Move]] = {}
        """By the UID of the pod whose record lists them, and then as `open`."""
        self.arrived: dict[str, None] = {}
        """The waiting pods that may be replacements, and that have not taken any room yet."""
        self.replacements: dict[str, str] = {}
        """As `open`, the pod that has taken the room. The move is recorded until that is bound."""
        self.next_at = -NEVER
        """When the next job may have pods moved."""

    def allowed(self, ledger: Ledger) -> int:
        """How many more may be under way."""
        return max(ledger.settings.defragmentation.max_moves - len(self.open), 0)

    def add(self, job: str, move: Move) -> None:
        self.by_job.setdefault(job, {})[move.pod.uid] = move
        if move.until:
            self.open[move.pod.uid] = move

    def close(self, move: Move, *, happened: bool) -> list[str]:
        """Returns the pods whose records listed it."""
        del self.open[move.pod.uid]
        self.replacements.pop(move.pod.uid, None)
        jobs = [uid for uid, moves in self.by_job.items() if move.pod.uid in moves]
        for moves in map(self.by_job.__getitem__, jobs):
            if happened:
                moves[move.pod.uid] = move.over()
            else:
                del moves[move.pod.uid]
        return jobs

    def recorded(self, ledger: Ledger, pod: Pod) -> tuple[Move, ...]:
        """What a pod's record is to list. Once it runs, that is only the room that is held."""
        found = []
        for move in self.by_job.get(pod.uid, {}).values():
            if move.until:
                hold = ledger.holds.get(self.replacements.get(move.pod.uid, move.stand_in))
                found.append(move._replace(node=hold.node if hold else ""))
            elif not pod.node:
                found.append(move)
        return tuple(found)


def replaces(pod: Pod, move: Move) -> bool:
    """Whether the pod may have been made in place of the one that was moved."""
    controller = pod.controller
    return (
        controller is not None
        and (controller.uid, pod.namespace) == (move.controller, move.pod.namespace)
        and pod.position.ordinal == move.ordinal
        and pod.uid != move.pod.uid
        and pod.created >= move.since - _CLOCK_SKEW
    )
