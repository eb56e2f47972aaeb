"""The time for which devices are wanted, and which charges stand in the way during it."""

from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

from berth.ledger.charges import Charge, Presence
from berth.model.gangs import GangKey
from berth.model.times import NEVER

Moment = Callable[[Charge], bool]
"""Whether a charge has its devices at some time."""


class Window(NamedTuple):
    """It has the same moments as a node's amounts: see `NodeInfo.future` and `free_during`."""

    now: bool = False
    """The devices must be free already, and not only once the releasing pods are gone."""
    start: float | None = None
    """A later start. At NEVER, all work that ends at all has ended."""
    until: float = NEVER
    """What is held from this time on is not in the way. With -NEVER, nothing held ahead is."""
    grace: bool = False
    gang: GangKey | None = None
    """Its running members never end, since they will not without the job."""
    actual: bool = False
    """For rechecking an assumed pod: promises and Reservations made since allowed for it."""

    def moments(self, ahead: Collection[Charge]) -> list[Moment]:
        """`ahead` has the charges that hold the devices in question from a later start."""
        if self.actual:
            return [is_actual]
        found: list[Moment] = [is_there_now] if self.now else []
        if self.start is None:
            found.append(_stays)
        else:
            found.append(partial(self._stays_until, self.start, self.grace, ahead))
        for time, is_booking in {(each.start, each.is_reservation) for each in ahead}:
            later = time is None or self.start is None or time > self.start
            if later and (time or 0) < self.until:
                grace = is_booking if self.start is None else self.grace
                found.append(partial(self._stays_until, time, grace, ahead))
        return found

    def _stays_until(
        self, time: float | None, grace: bool, ahead: Collection[Charge], charge: Charge
    ) -> bool:
        task = charge.task
        if charge.presence is Presence.RELEASING:
            return False
        if self.gang and task.node and task.gang_key == self.gang:
            return True
        if time == NEVER:
            return not charge.is_finite
        if time is not None and any(
            task.uid in e.victims and (e.start or 0) <= time for e in ahead
        ):
            return False
        return not charge.is_absent_at(time, grace=grace)


IDLE, FUTURE, ACTUAL = Window(now=True), Window(), Window(actual=True)


def is_actual(charge: Charge) -> bool:
    return bool(charge.from_idle) and not charge.is_reservation


def is_there_now(charge: Charge) -> bool:
    return bool(charge.from_idle or (charge.task.node and not charge.from_start))


def _stays(charge: Charge) -> bool:
    return not charge.from_start and charge.presence is not Presence.RELEASING
