"""Each gang's members by what has become of them, so that no event has to go through them all."""

from collections import Counter
from enum import IntEnum
from typing import NamedTuple

from berth.ledger.holds import Hold
from berth.model.pods import GangKey, Membership, Pod


class Standing(IntEnum):
    WAITING = 0
    ASSUMED = 1
    RUNNING = 2
    SUCCEEDED = 3
    FAILED = 4
    ABSENT = 5
    """Gated, invalid, another scheduler's to place, or on its way out."""


class Declaration(NamedTuple):
    """What a member says of its gang."""

    membership: Membership
    scheduler: str
    deleted: bool


class Roll:
    def __init__(self) -> None:
        self.members: tuple[dict[str, Pod], ...] = tuple({} for _ in Standing)
        self.roles: Counter[tuple[Standing, str]] = Counter()
        self.declarations: Counter[Declaration] = Counter()


class Rolls:
    def __init__(self) -> None:
        self.by_gang: dict[GangKey, Roll] = {}
        self.places: dict[str, tuple[Pod, Standing]] = {}

    def post(
        self, uid: str, pod: Pod | None, hold: Hold | None, *, evicted: bool, waits: bool
    ) -> None:
        old = self.places.pop(uid, None)
        new = (pod, _standing(pod, hold, evicted, waits)) if pod and pod.gang else None
        if new:
            self.places[uid] = new
        same_pod = bool(old and new and old[0] is new[0])
        if same_pod and old == new:
            return
        for place, sign in ((old, -1), (new, 1)):
            if place:
                self._apply(*place, sign, declares=not same_pod)

    def _apply(self, pod: Pod, standing: Standing, sign: int, *, declares: bool) -> None:
        key = pod.gang_key
        assert key is not None
        assert pod.gang is not None
        roll = self.by_gang.get(key) or self.by_gang.setdefault(key, Roll())
        if sign > 0:
            roll.members[standing][pod.uid] = pod
        else:
            del roll.members[standing][pod.uid]
        role = standing, pod.gang.role
        roll.roles[role] += sign
        if not roll.roles[role]:
            del roll.roles[role]
        if declares:
            said = Declaration(pod.gang._replace(role=""), pod.scheduler, pod.deleted is not None)
            roll.declarations[said] += sign
            if not roll.declarations[said]:
                del roll.declarations[said]
            if not roll.declarations:
                del self.by_gang[key]


def _standing(pod: Pod, hold: Hold | None, evicted: bool, waits: bool) -> Standing:
    if pod.phase == "Succeeded":
        # A member that was told to stop and exited cleanly has not done its work.
        return Standing.SUCCEEDED if pod.deleted is None or pod.template else Standing.ABSENT
    if pod.finished:
        return Standing.FAILED
    if pod.running:
        return Standing.ABSENT if evicted else Standing.RUNNING
    if not waits or pod.problem:
        return Standing.ABSENT
    return Standing.ASSUMED if hold and not hold.pipelined else Standing.WAITING
