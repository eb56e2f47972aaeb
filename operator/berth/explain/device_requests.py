"""What a task asks of DRA, and how many devices are left for each request after each test.

The counts are evidence only. Whether a node has the devices is always the device filter's answer.
"""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from berth.ledger.devices.table import ERROR, TRUE, Indexes
from berth.ledger.devices.window import FUTURE
from berth.ledger.index.node_table import Mask
from berth.ledger.ledger import Ledger
from berth.model.claims import DeviceConstraint, SubRequest
from berth.model.constraints import Taint, untolerated
from berth.model.tasks import Task
from berth.placement.devices import counts


class Obstacle(StrEnum):
    """What leaves a request with no device at all."""

    NO_CLASS = "no-class"
    NO_DEVICES = "no-devices"
    CLASS_SELECTOR = "class-selector"
    SELECTOR = "selector"
    SELECTOR_ERROR = "selector-error"
    CAPACITY = "capacity"


class Supply(NamedTuple):
    """The devices for one request, on the nodes that the task may use."""

    obstacle: Obstacle | None = None
    selector: str = ""
    ruled_out: int = 0
    """How many the obstacle ruled out."""
    matching: int = 0
    usable: int = 0
    """Those without an untolerated taint or a broken pool."""
    free: int = 0
    most_on_a_node: int = 0
    """Of the free ones."""
    overlap: bool = False
    """Some free ones are partitions of one device, so they may exclude each other."""
    taints: tuple[Taint, ...] = ()


class RequestView(NamedTuple):
    claim: str
    """The entry of `resourceClaims`. Empty for an extended resource."""
    request: SubRequest
    constraints: tuple[DeviceConstraint, ...] = ()
    supply: Supply | None = None


def asked(task: Task) -> tuple[RequestView, ...]:
    if (needs := task.devices) is None:
        return ()
    found = [
        RequestView(entry, each, tuple(e for e in spec.constraints if each.is_among(e.requests)))
        for _, entry, spec, *_ in needs.claims
        for request in spec.requests
        for each in request
    ]
    return (*found, *(RequestView("", each) for each in needs.extended))


def with_supply(ledger: Ledger, task: Task, among: Mask) -> tuple[RequestView, ...]:
    """A claim that is allocated already needs no supply."""
    claims = task.devices.claims if task.devices else ()
    settled = {each.entry for each in claims if ledger.devices.allocation_of(each.key)}
    return tuple(
        each
        if each.claim in settled
        else each._replace(supply=_supply(ledger, each.request, among))
        for each in asked(task)
    )


def missing_templates(ledger: Ledger, task: Task) -> Iterator[str]:
    """Those for want of which the task's claims are not made."""
    templates = ledger.devices.usage.templates
    for ref in task.claim_refs:
        if not (ref.claim or templates.get_by_key((task.namespace, ref.template))):
            yield ref.template


def _supply(ledger: Ledger, request: SubRequest, among: Mask) -> Supply:
    table, query = ledger.devices.table, request.query
    if (of_class := ledger.devices.inventory.classes.get_by_key(query.device_class)) is None:
        return Supply(Obstacle.NO_CLASS)
    if not len(reached := _reached(ledger, among)):
        return Supply(Obstacle.NO_DEVICES)
    slots = reached
    for number, expression in enumerate((*of_class.selectors, *query.selectors)):
        verdicts = table.verdicts(expression, slots)
        if failed := int(np.count_nonzero(verdicts == ERROR)):
            return Supply(Obstacle.SELECTOR_ERROR, expression, failed)
        if not (verdicts == TRUE).any():
            own = number >= len(of_class.selectors)
            obstacle = Obstacle.SELECTOR if own else Obstacle.CLASS_SELECTOR
            return Supply(obstacle, expression, len(slots))
        slots = slots[verdicts == TRUE]
    match = ledger.devices.matches.of(query)
    if not len(matching := np.intersect1d(match.selected, reached)):
        return Supply(Obstacle.CAPACITY, ruled_out=len(slots))
    free = match.usable if request.admin else match.usable[match.free(table.state(FUTURE))]
    free = np.intersect1d(free, reached)
    sets = [key for slot in free.tolist() for key in table.at(slot).counter_sets]
    unusable = np.setdiff1d(matching, match.usable).tolist()
    taints = {taint for slot in unusable for taint in table.at(slot).taints}
    return Supply(
        matching=len(matching),
        usable=len(matching) - len(unusable),
        free=len(free),
        most_on_a_node=int(counts.of_slots(ledger, free)[among].max()),
        overlap=len(set(sets)) < len(sets),
        taints=tuple(sorted(each for each in taints if untolerated((each,), query.tolerations))),
    )


def _reached(ledger: Ledger, among: Mask) -> Indexes:
    """The slots of the devices that these nodes reach."""
    table, places = ledger.devices.table, counts.places(ledger)
    remote = [place for place, nodes in places.remote if (nodes & among).any()]
    slots = np.flatnonzero(table.kind)
    return slots[np.isin(table.place[slots], [*places.own[among], *remote])]
