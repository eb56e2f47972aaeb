"""Why a node has no devices for a task, in the words of a waiting pod's condition."""

from typing import NamedTuple

from berth.ledger.index.queue_tree import Limit
from berth.model.claims import MOST_RESULTS, DeviceConstraint, Request
from berth.model.resources import describe
from berth.model.tasks import Reason


class Refusal(NamedTuple):
    reason: str
    queue: str = ""
    """The one whose limit is to blame."""
    instead: Reason | None = None
    """As in `FilterFailure`."""


GAVE_UP = Refusal("node(s) had too many ways to choose devices to try them all", "", Reason.DEVICES)
PUT_OFF = GAVE_UP._replace(
    reason="node(s) had so many ways to choose devices that their search goes on"
)
NO_WAY = Refusal("node(s) didn't have the devices free")
"""The search was complete, and its failure has not been put down to a cause."""
NOT_TOGETHER = Refusal("node(s) didn't have enough free devices for all the requests together")


class Asked(NamedTuple):
    """A request of a claim, or with no entry an extended resource."""

    entry: str
    request: Request

    def __str__(self) -> str:
        name = self.request[0].parent
        return f'request "{name}" of claim "{self.entry}"' if self.entry else self.request[0].name


def no_match(asked: Asked) -> str:
    return f"node(s) had no device that matches {asked}"


def too_few(asked: Asked) -> str:
    return f"node(s) had too few devices that match {asked}"


def too_many(asked: Asked) -> str:
    return f"node(s) had more than {MOST_RESULTS} devices that match {asked}"


def unusable(asked: Asked, why: str) -> str:
    return f"node(s) had devices for {asked} but {why}"


def incomplete(asked: Asked) -> str:
    return f"node(s) had an incomplete pool and {asked} wants all devices"


def taken(asked: Asked) -> str:
    return f"node(s) didn't have enough free devices for {asked}"


def unmet(entry: str, constraints: tuple[DeviceConstraint, ...]) -> str:
    return f'node(s) could not meet {" and ".join(map(str, constraints))} of claim "{entry}"'


def elsewhere(entry: str) -> str:
    return f'node(s) could not reach the devices that claim "{entry}" has'


def contested(entry: str) -> str:
    return f'node(s) had the devices of claim "{entry}" reserved for others or given to them'


def spoilt(entry: str, problem: str) -> str:
    return f'node(s) could not serve claim "{entry}" as it is since {problem}'


def full(entry: str) -> str:
    return f'node(s) could not add a pod to claim "{entry}" since it has as many as it can have'


def over_limit(limit: Limit, resource: str) -> Refusal:
    amount = describe({resource: limit.amounts[resource]})
    return Refusal(
        f"node(s) had only devices beyond queue {limit.queue}'s limit of {amount}",
        limit.queue,
        Reason.QUEUE_LIMIT,
    )
