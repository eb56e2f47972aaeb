"""The reads of pods' owners that are under way or were answered lately."""

from dataclasses import dataclass, field

from berth.model.objects import ObjectRef
from berth.util.containers import Deadlines


@dataclass(slots=True)
class Read:
    at: float
    """When it was asked for, or once it is answered, when that was."""
    uid: str
    """The owner's, as the pod that needed it has it."""
    polled: bool = False
    """It only repeats an earlier read, so nothing waits for it."""
    answered: bool = False
    spared: list[str] = field(default_factory=list)
    """The running pods that are not evicted until it is known whether they are a gang."""


class WorkloadReads:
    def __init__(self) -> None:
        self.by_key: dict[ObjectRef, Read] = {}
        self.deadlines: Deadlines[ObjectRef] = Deadlines()
