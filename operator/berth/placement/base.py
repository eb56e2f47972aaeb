"""What all placement rules have in common."""

from enum import Enum
from typing import NamedTuple

import numpy as np

from berth.ledger.charges import Presence
from berth.ledger.events import WakeEvent
from berth.ledger.index.node_table import LabelCodes, Mask, Scores
from berth.ledger.index.pod_counts import Counts


class View(Enum):
    """Which of the tasks on a node are in the way. The value lists them."""

    IDLE = tuple(Presence)
    """For binding at once: all, including those that only have a promise."""
    FUTURE = (Presence.LIVE, Presence.STUCK, Presence.PROMISED)
    """For binding once the pods that are being released have gone."""
    ACTUAL = (Presence.LIVE, Presence.RELEASING, Presence.STUCK)
    """For checking an assumed pod again. Promises made since then have allowed for it."""

    def __init__(self, *obstacles: Presence) -> None:
        self.obstacles = obstacles


class FilterFailure(NamedTuple):
    reason: str
    nodes: Mask
    wake_events: tuple[WakeEvent, ...] = ()
    """The events that could change the answer. CAPACITY_FREED means any pod leaving a node."""
    resolvable_by_preemption: Counts | Mask | None = None
    """Non-zero on the nodes where evicting a pod could help."""
    everywhere: bool = False
    """It is about the pod, so a new node would be refused too."""
    shortage: bool = False
    """A node that is short of several resources reports them all."""
    volumes: bool = False
    """Likewise, a node that cannot have the pod's volumes reports every cause."""


def any_in(mask: Mask) -> bool:
    """Unlike `any` and `count_nonzero`, this stops at the first."""
    return bool(mask[mask.argmax()])


def in_domains(topology: LabelCodes[str], counts: Counts | Scores) -> Scores:
    """For each node, the sum of the counts over its domain; zero for a node that is in none."""
    sums = np.bincount(topology.ids, counts, len(topology.numbers)).astype(np.float32)
    sums[0] = 0
    return sums[topology.ids]


def occupied(topology: LabelCodes[str], counts: Counts) -> Mask:
    """The nodes whose domain has any. Few nodes have a count, so only those are looked at."""
    if topology.unique:
        return (counts > 0) & topology.has_value
    domains = np.zeros(len(topology.numbers), np.bool_)
    domains[topology.ids[counts > 0]] = True
    domains[0] = False
    return domains.take(topology.ids)


def scaled(values: Scores, among: Mask) -> Scores | None:
    """From 0 to 1 over the nodes in question; None if they are all alike."""
    candidates = values[among]
    low, high = candidates.min(), candidates.max()
    result: Scores | None = (values - low) / (high - low) if high > low else None
    return result
