"""The devices that could serve a request if they were free, and the least that it is charged."""

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from berth.ledger.devices.pools import PoolDevice
from berth.ledger.devices.table import ERROR, TRUE, DeviceTable, Indexes, State
from berth.model.claims import DeviceQuery, Quantities, Request
from berth.model.constraints import untolerated
from berth.model.devices import DeviceClass, qualified
from berth.model.resources import Resources, total
from berth.util.store import Store

T = TypeVar("T")

TAINTED = "they have a taint that it does not tolerate"
_MOST_REMEMBERED = 512
_ROUNDING = 1 + 1e-12


class Offer(NamedTuple):
    """What a device of one kind is to a request."""

    model: PoolDevice
    consumed: Quantities | None
    obstacle: str
    """Why it is of no use, though it matches."""


class Match:
    def __init__(
        self, table: DeviceTable, of_class: DeviceClass | None, query: DeviceQuery
    ) -> None:
        self._table = table
        slots = np.flatnonzero(table.kind if of_class else table.kind[:0])
        self.failed: dict[str, Indexes] = {}
        """By selector, the devices on which it fails."""
        for expression in (*of_class.selectors, *query.selectors) if of_class else ():
            verdicts = table.verdicts(expression, slots)
            if len(failed := slots[verdicts == ERROR]):
                self.failed[expression] = failed
            slots = slots[verdicts == TRUE]
        kinds = table.kind[slots]
        present = np.flatnonzero(np.bincount(kinds)).tolist()
        offers = ((kind, _offer(table.models[kind], query)) for kind in present)
        self.offers = {kind: offer for kind, offer in offers if offer}
        self.selected: Indexes = slots[self._by_kind(lambda offer: 1)[kinds] > 0]
        usable = self.stopped_by("")
        self.usable: Indexes = usable[table.place[usable].argsort(kind="stable")]
        self.places: Indexes = table.place[self.usable]
        """Those of the usable devices."""
        self._distinct, self._firsts = np.unique(self.places, return_index=True)

    def stopped_by(self, obstacle: str) -> Indexes:
        """The selected devices that have this obstacle."""
        has_it = self._by_kind(lambda offer: offer.obstacle == obstacle) > 0
        return self.selected[has_it[self._table.kind[self.selected]]]

    def by_place(self, chosen: NDArray[np.bool_]) -> Indexes:
        """How many of some usable devices each place has."""
        counts = np.zeros(len(self._table.places), np.intp)
        if len(chosen):
            counts[self._distinct] = np.add.reduceat(chosen, self._firsts, dtype=np.int32)
        return counts

    def offer(self, found: PoolDevice) -> Offer | None:
        slot = self._table.slot_of[found.device.id]
        return self.offers[self._table.kind.item(slot)] if self._is_selected[slot] else None

    def free(self, state: State) -> NDArray[np.bool_]:
        """For each usable device, whether it has room."""
        free = state.free.take(self.usable)
        for name, most in self._most_taken.items():
            if name in state.taken:
                free &= state.taken[name].take(self.usable) <= most
        return free

    def of_usable(self, value: Callable[[Offer], float]) -> NDArray[np.float64]:
        return self._by_kind(value)[self._table.kind[self.usable]]

    @cached_property
    def least(self) -> Resources:
        """What any one of the devices is charged as, at least."""
        offers = self.offers.values()
        return _least(dict.fromkeys(e.model.resources, e.model.part(e.consumed)[0]) for e in offers)

    @cached_property
    def _is_selected(self) -> bytes:
        mask = np.zeros(len(self._table.devices), np.bool_)
        mask[self.selected] = True
        return mask.tobytes()

    @cached_property
    def _most_taken(self) -> dict[str, NDArray[np.float64]]:
        """By capacity, how much of each device may be taken for the share still to fit."""

        def most(name: str) -> NDArray[np.float64]:
            def of(offer: Offer) -> float:
                asked = dict(offer.consumed or ()).get(name)
                return np.inf if asked is None else offer.model.device.capacity[name].value - asked

            return self.of_usable(of) * _ROUNDING

        return {name: most(name) for e in self.offers.values() for name, _ in e.consumed or ()}

    def _by_kind(self, value: Callable[[Offer], float]) -> NDArray[np.float64]:
        values = np.zeros(len(self._table.models))
        values[list(self.offers)] = [value(each) for each in self.offers.values()]
        return values


class Matches:
    def __init__(self, table: DeviceTable, classes: Store[DeviceClass]) -> None:
        self._table, self._classes = table, classes

    def of(self, query: DeviceQuery) -> Match:
        return self.remembered(
            query, lambda: Match(self._table, self._classes.get_by_key(query.device_class), query)
        )

    def least(self, requests: tuple[Request, ...]) -> Resources:
        """A lower bound on what the requests are charged as, wherever they are met."""

        def of_request(request: Request) -> Resources:
            offered = ((each, self.of(each.query)) for each in request)
            return _least(
                {} if each.admin else {k: n * (each.devices or 1) for k, n in match.least.items()}
                for each, match in offered
                if match.offers
            )

        return self.remembered(requests, lambda: total(map(of_request, requests)))

    def remembered(self, key: Hashable, compute: Callable[[], T]) -> T:
        """For what depends on the inventory alone."""
        memo = self._table.memo
        if (value := memo.pop(key, None)) is None:
            value = compute()
            if len(memo) >= _MOST_REMEMBERED:
                del memo[next(iter(memo))]
        memo[key] = value
        return value  # type: ignore[no-any-return]


def _offer(model: PoolDevice | None, query: DeviceQuery) -> Offer | None:
    """None if the device is too small, or its policy refuses the request."""
    assert model is not None
    device = model.device
    asked = {qualified(name, device.id.driver): amount for name, amount in query.capacity}
    if not asked.keys() <= device.capacity.keys():
        return None
    consumed = []
    for name, capacity in sorted(device.capacity.items()):
        amount = capacity.consumed_by(asked.get(name)) if device.shareable else asked.get(name, 0)
        if amount is None or amount > capacity.value:
            return None
        consumed.append((name, amount))
    obstacle = model.problem or (TAINTED if untolerated(model.taints, query.tolerations) else "")
    return Offer(model, tuple(consumed) if device.shareable else None, obstacle)


def _least(choices: Iterable[Resources]) -> Resources:
    first, *others = list(choices) or [{}]
    least = {k: min([n, *(each.get(k, 0) for each in others)]) for k, n in first.items()}
    return {name: amount for name, amount in least.items() if amount}
