"""What a scheduler remembers that decides between equal choices, and that no object shows."""

import copy
from collections.abc import Mapping
from typing import NamedTuple

from berth.placement.fragmentation import WorkloadProfile
from berth.scheduler.state.context import Context

Arrivals = Mapping[str, int]
"""By UID, the order of pods that were created in the same second. The default is their version."""


class TieBreaks(NamedTuple):
    arrivals: Arrivals
    turns: tuple[str, ...] = ()
    """The queues, the one that has waited longest first."""
    profile: WorkloadProfile | None = None

    @classmethod
    def of(cls, context: Context) -> "TieBreaks":
        arrivals = {uid: info.arrival for uid, info in context.queue.infos.items()}
        return cls(arrivals, context.turns.longest_waiting(), copy.deepcopy(context.profile))

    def apply(self, context: Context) -> None:
        """Have a new scheduler choose as the one that they are from would."""
        for pod in (each for each in context.ledger.pods if context.ledger.is_pending_for_us(each)):
            info = context.queue.info(pod)
            info.arrival = self.arrivals.get(pod.uid, info.arrival)
        context.turns.line_up(self.turns)
        if self.profile:
            context.profile.resume(self.profile)
