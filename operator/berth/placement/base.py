"""Types and array helpers shared by the filters and scores."""

from enum import Enum
from typing import NamedTuple

import numpy as np

from berth.ledger.charges import Presence
from berth.ledger.devices.window import ACTUAL, Window
from berth.ledger.events import WakeEvent
from berth.ledger.index.node_table import LabelCodes, Mask, Scores
from berth.ledger.index.pod_counts import Counts
from berth.model.tasks import Reason
from berth.model.times import NEVER


class View(Enum):
    """Which of a node's tasks the filters count. The value lists their Presence states."""

    IDLE = tuple(Presence)
    """For binding now: every task counts, including pipelined tasks and Reservations."""
    FUTURE = (Presence.LIVE, Presence.STUCK, Presence.PROMISED)
    """For binding later, once the releasing pods are gone."""
    ACTUAL = (Presence.LIVE, Presence.RELEASING, Presence.STUCK)
    """For rechecking an assumed pod. Omits PROMISED charges: any made since allowed for it."""

    def __init__(self, *obstacles: Presence) -> None:
        self.obstacles = obstacles

    def window(self, until: float = NEVER) -> Window:
        """The same for devices, if they are needed only until this time."""
        return ACTUAL if self is View.ACTUAL else Window(self is View.IDLE, until=until)


class FilterFailure(NamedTuple):
    reason: str
    nodes: Mask
    wake_events: tuple[WakeEvent, ...] = ()
    """Events that could change the result. CAPACITY_FREED means any pod leaving a node."""
    resolvable_by_preemption: Counts | Mask | None = None
    """Non-zero on the nodes where evicting a pod could help."""
    everywhere: bool = False
    """The cause is the pod, not the node, so a new node would be rejected too."""
    shortage: bool = False
    """The cause is an insufficient resource. A node reports all such failures, not just one."""
    volumes: bool = False
    """The cause is a volume. A node reports all such failures, not just one."""
    instead: Reason | None = None
    """What the pod's reason is in place of `Unschedulable`, since a new node would not help."""


def any_in(mask: Mask) -> bool:
    """Whether any element is true. Unlike `any` and `count_nonzero`, it stops at the first."""
    return bool(mask[mask.argmax()])


def in_domains(topology: LabelCodes[str], counts: Counts | Scores) -> Scores:
    """For each node, the sum of the counts over its domain; zero for a node that is in none."""
    sums = np.bincount(topology.ids, counts, len(topology.numbers)).astype(np.float32)
    sums[0] = 0
    return sums[topology.ids]


def occupied(topology: LabelCodes[str], counts: Counts) -> Mask:
    """The nodes whose topology domain has a positive count.

    Few nodes have a count, so only those are read.
    """
    if topology.unique:
        return (counts > 0) & topology.has_value
    domains = np.zeros(len(topology.numbers), np.bool_)
    domains[topology.ids[counts > 0]] = True
    domains[0] = False
    return domains.take(topology.ids)


def scaled(values: Scores, among: Mask) -> Scores | None:
    """Normalize scores to 0..1 over the nodes in `among`. None if those are all equal."""
    candidates = values[among]
    low, high = candidates.min(), candidates.max()
    result: Scores | None = (values - low) / (high - low) if high > low else None
    return result
