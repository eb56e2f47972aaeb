"""Room: whether a request fits, and how full it would leave the node."""

from collections.abc import Iterator, Mapping

import numpy as np

from berth.ledger.ledger import Ledger
from berth.ledger.nodes import Amounts, Mask, NodeTable, Scores
from berth.ledger.rooms import Room
from berth.model.pods import Pod
from berth.model.resources import CPU, MEMORY, PODS, Resources, fits
from berth.model.settings import Scoring
from berth.placement.rule import ROOM, Refusal, When

Free = Mapping[str, Amounts]
"""Room on every node, by resource."""

# A pod that asks for nothing still weighs something, or all such pods would go to one node.
_SLOT_WEIGHT = np.float32(0.1)


def free(nodes: NodeTable, requests: Resources, when: When) -> Free:
    if when is When.NOW:
        return {name: nodes.column(name).available for name in requests}
    return {name: nodes.column(name).future for name in requests}


def refusals(requests: Resources, room: Free) -> Iterator[Refusal]:
    for name, amount in requests.items():
        reason = "Too many pods" if name == PODS else f"Insufficient {name}"
        yield Refusal(reason, room[name] < amount, (ROOM,), shortage=True)


def enough(requests: Resources, room: Free, among: Mask) -> Mask:
    for name, amount in requests.items():
        among = among & (room[name] >= amount)
    return among


def could_ever_fit(ledger: Ledger, requests: Resources, among: Mask) -> Mask:
    whole = {name: ledger.nodes.column(name).allocatable for name in requests}
    return enough(requests, whole, among)


def fit_on(room: Room, requests: Resources, when: When, until: float) -> bool:
    return fits(requests, room.future(until)) and (
        when is When.LATER or fits(requests, room.idle())
    )


def score(nodes: NodeTable, pod: Pod, scoring: Scoring) -> Scores:
    """Emptiest or fullest first, by the strategy, and then cpu and memory in balance."""
    cpu, memory = (_spare_after(nodes, pod, name) for name in (CPU, MEMORY))
    result: Scores = nodes.column(PODS).spare * _SLOT_WEIGHT
    result += cpu
    result += memory
    result *= np.float32(
        scoring.weights.resources * (0.5 if scoring.strategy == "spread" else -0.5)
    )
    if CPU in pod.requests or MEMORY in pod.requests:
        cpu -= memory
        np.abs(cpu, out=cpu)
        cpu *= np.float32(scoring.weights.balance / 2)
        result -= cpu
    return result


def _spare_after(nodes: NodeTable, pod: Pod, name: str) -> Scores:
    column = nodes.column(name)
    spare: Scores = column.unit * np.float32(-pod.requests.get(name, 0))
    spare += column.spare
    return spare
