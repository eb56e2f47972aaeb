"""The devices that could serve a request if they were free, and the least that it is charged."""

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from berth.ledger.devices.pools import PoolDevice
from berth.ledger.devices.table import ERROR, TRUE, DeviceTable, Indexes, State
from berth.ledger.devices.window import Window
from berth.model.claims import DeviceQuery, Quantities, Request
from berth.model.constraints import untolerated
from berth.model.devices import DeviceClass, qualified
from berth.model.resources import Resources
from berth.util.store import Store

T = TypeVar("T")

TAINTED = "they have a taint that it does not tolerate"
_LEAST_REMEMBERED, _MOST_REMEMBERED = 32, 512
_DEVICES_REMEMBERED = 1_000_000
"""Over all matches, each of which takes some 50 bytes for a device."""
_ROUNDING = 1 + 1e-12
_ALL = slice(None)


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
        self._sizes = np.bincount(self.places, minlength=len(table.places))
        self._ends = self._sizes.cumsum()
        self._summaries: dict[Hashable, tuple[NDArray[Any], Indexes]] = {}

    def stopped_by(self, obstacle: str) -> Indexes:
        """The selected devices that have this obstacle."""
        has_it = self._by_kind(lambda offer: offer.obstacle == obstacle) > 0
        return self.selected[has_it[self._table.kind[self.selected]]]

    def free_by_place(self, window: Window) -> Indexes:
        """How many usable devices of each place have room. For IDLE or FUTURE."""
        return self.by_place(window, partial(self.free, self._table.state(window)), np.add, 0)

    def by_place(
        self,
        key: Hashable,
        values: Callable[[Indexes], NDArray[Any]],
        combine: np.ufunc,
        default: float,
    ) -> NDArray[Any]:
        """For each place, its devices' values combined. `values` takes positions in `usable`.

        The result is kept under `key`, and computed again only where a device's use has changed.
        """
        count = len(self._sizes)
        if key not in self._summaries:
            self._summaries[key] = np.full(count, default), np.full(count, -1, np.intp)
        (result, seen), versions = self._summaries[key], self._table.versions()[:count]
        (changed,) = (seen != versions).nonzero()
        seen[changed] = versions[changed]
        if len(changed) == 1 and (size := self._sizes.item(place := changed.item())):
            end = self._ends.item(place)  # The usual case, after one placement.
            result[place] = combine.reduce(values(np.arange(end - size, end)), dtype=result.dtype)
        elif len(changed := changed[self._sizes[changed] > 0]):
            sizes = self._sizes[changed]
            ends = sizes.cumsum()
            positions = np.arange(ends[-1]) + (self._ends[changed] - ends).repeat(sizes)
            result[changed] = combine.reduceat(values(positions), ends - sizes, dtype=result.dtype)
        return result

    def offer(self, found: PoolDevice) -> Offer | None:
        slot = self._table.slot_of[found.device.id]
        return self.offers[self._table.kind.item(slot)] if self._is_selected[slot] else None

    def free(self, state: State, positions: Indexes | slice = _ALL) -> NDArray[np.bool_]:
        """For each usable device, or those at some positions, whether it has room."""
        slots = self.usable[positions]
        free = state.free.take(slots)
        for name, most in self._most_taken.items():
            if name in state.taken:
                free &= state.taken[name].take(slots) <= most[positions]
        return free

    def of_usable(self, value: Callable[[Offer], float]) -> NDArray[np.float64]:
        return self._by_kind(value)[self._table.kind[self.usable]]

    @cached_property
    def least(self) -> Resources:
        """What any one of the devices is charged as, at least."""
        offers = self.offers.values()
        return _least(dict.fromkeys(e.model.resources, e.model.part(e.consumed)[0]) for e in offers)

    @cached_property
    def least_on_node(self) -> Resources:
        """The same without the overlap."""
        offers = self.offers.values()
        return _least(dict.fromkeys(e.model.resources, e.model.part(e.consumed)[1]) for e in offers)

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
        table = self._table

        def compute() -> Match:
            return Match(table, self._classes.get_by_key(query.device_class), query)

        most = max(_DEVICES_REMEMBERED // (len(table.devices) or 1), _LEAST_REMEMBERED)
        return _recently_used(table.large_memo, min(most, _MOST_REMEMBERED), query, compute)

    def least(self, request: Request) -> tuple[Resources, Resources]:
        """Lower bounds on what a request costs its queue, and on what it takes from its node."""

        def bound(of_one: Callable[[Match], Resources]) -> Resources:
            offered = ((each, self.of(each.query)) for each in request)
            return _least(
                {} if each.admin else {k: n * (each.devices or 1) for k, n in of_one(match).items()}
                for each, match in offered
                if match.offers
            )

        return self.remembered(
            request, lambda: (bound(lambda e: e.least), bound(lambda e: e.least_on_node))
        )

    def remembered(self, key: Hashable, compute: Callable[[], T]) -> T:
        """For what depends on the inventory alone."""
        return _recently_used(self._table.memo, _MOST_REMEMBERED, key, compute)


def _recently_used(
    memo: dict[Hashable, Any], size: int, key: Hashable, compute: Callable[[], T]
) -> T:
    value: T | None = memo.pop(key, None)
    if value is None:
        value = compute()
        if len(memo) >= size:
            del memo[next(iter(memo))]
    memo[key] = value
    return value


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
    obstacle = TAINTED if untolerated(model.taints, query.tolerations) else model.problem
    return Offer(model, tuple(consumed) if device.shareable else None, obstacle)


def _least(choices: Iterable[Resources]) -> Resources:
    first, *others = list(choices) or [{}]
    least = {k: min([n, *(each.get(k, 0) for each in others)]) for k, n in first.items()}
    return {name: amount for name, amount in least.items() if amount}
