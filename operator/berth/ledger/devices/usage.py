"""Who has which device: allocated claims, claims that are being written, holds and Reservations."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import NamedTuple

from berth.ledger.charges import Charge
from berth.ledger.devices.inventory import DeviceInventory
from berth.ledger.devices.load import WHOLE, Load, takes
from berth.ledger.devices.window import Moment, Window, is_actual, is_there_now
from berth.model.claims import (
    ClaimAllocation,
    ResourceClaim,
    ResourceClaimTemplate,
    Results,
)
from berth.model.devices import DeviceId
from berth.model.resources import accumulate, largest
from berth.util.containers import ReadOnlyMultiMap
from berth.util.store import Store


class Source(NamedTuple):
    """What says that a claim has some devices. Several may say so, and they then count once."""

    uid: str
    """That of the task with the hold, of the claim, or of the pod that it is written for."""
    is_charge: bool = False


class DeviceUsage:
    """A claim goes by its allocation key."""

    def __init__(self, inventory: DeviceInventory, charges: Mapping[str, Charge]) -> None:
        self._inventory, self._charges = inventory, charges
        self.claims: Store[ResourceClaim] = Store()
        self.templates: Store[ResourceClaimTemplate] = Store()
        self.with_key: ReadOnlyMultiMap[str, str] = ReadOnlyMultiMap()
        """The UIDs of the claims. Only those for one pod's extended resources can be several."""
        self.reserved_for: ReadOnlyMultiMap[str, str] = ReadOnlyMultiMap()
        """By a pod's UID, the claims that list it."""
        self.users: ReadOnlyMultiMap[str, str] = ReadOnlyMultiMap()
        """The bound pods that name a claim."""
        self.held_for: ReadOnlyMultiMap[str, str] = ReadOnlyMultiMap()
        """The tasks with a hold on a claim's devices."""
        self._uses: dict[DeviceId, dict[tuple[str, Source], Results]] = {}
        self._writes: dict[str, dict[str, ClaimAllocation]] = {}
        self.writes: Mapping[str, Mapping[str, ClaimAllocation]] = MappingProxyType(self._writes)
        """By claim and pod, the writes that may yet land. One that undoes has no results."""
        self._kept: dict[str, None] = {}
        """The claims that stay allocated even if all their pods go."""
        self._touched: set[DeviceId] = set()

    def claim(self, key: str) -> ResourceClaim | None:
        return next((self.claims.by_uid[uid] for uid in self.with_key[key]), None)

    def keys_on(self, device: DeviceId) -> set[str]:
        return {key for key, _ in self._uses.get(device, ())}

    def is_allocated(self, device: DeviceId) -> bool:
        return any(source.uid in self.claims.by_uid for _, source in self._uses.get(device, ()))

    def holders(self, devices: Iterable[DeviceId]) -> dict[str, Charge]:
        """The charges of the pods, holds and Reservations that have these devices."""
        keys = {key for each in devices for key, _ in self._uses.get(each, ())}
        uids = (uid for key in sorted(keys) for uid in (*self.users[key], *self.held_for[key]))
        return {uid: self._charges[uid] for uid in uids}

    def devices_of(self, charge: Charge) -> Iterator[DeviceId]:
        for each in charge.devices:
            yield from (result.device for result in each.results)
        for key in _named_by(charge):
            for uid in self.with_key[key]:
                yield from (result.device for result in self.claims.by_uid[uid].results or ())

    def load(
        self, devices: Iterable[DeviceId], window: Window, without: Collection[str] = ()
    ) -> Load:
        """Of these devices and their counters. The claims in `without` do not count."""
        used = {e: self._uses[e] for e in self._inventory.with_siblings(devices) if e in self._uses}
        if not used:
            return Load({}, set(), set())
        charges = (self._charges[s.uid] for uses in used.values() for _, s in uses if s.is_charge)
        moments = window.moments([each for each in charges if each.from_start])
        present, *later = (self._present(used, each, without) for each in moments)
        first = self._load_of(present)
        for other in (self._load_of(each) for each in later if each != present):
            for key, amount in other.taken.items():
                if amount > first.taken.get(key, 0):
                    first.taken[key] = amount
            first.busy.update(other.busy)
            first.open.intersection_update(other.open)
        return first

    def overallocated(self, devices: Iterable[DeviceId]) -> dict[DeviceId, list[ResourceClaim]]:
        """Of these and their siblings, those that allocated claims have more of than there is."""
        load, by_id = Load({}, set(), set()), self._inventory.by_id
        claims: dict[DeviceId, list[ResourceClaim]] = {}
        counts: dict[DeviceId, int] = {}
        for device in self._inventory.with_siblings(devices) & self._uses.keys() & by_id.keys():
            for (_, source), results in self._uses[device].items():
                if not source.is_charge and (claim := self.claims.by_uid.get(source.uid)):
                    claims.setdefault(device, []).append(claim)
                    counts[device] = counts.get(device, 0) + len(results)
                    for each in results:
                        load.take(by_id[device], each.consumed)

        def is_over(device: DeviceId) -> bool:
            found, taken = by_id[device], load.taken.get
            return (
                (counts[device] > 1 and (device, WHOLE) in load.taken)
                or any(taken((device, k), 0) > e.value for k, e in found.device.capacity.items())
                or any(taken(counter, 0) > whole for counter, _, whole in found.draws)
            )

        return {device: each for device, each in claims.items() if is_over(device)}

    def _present(
        self,
        used: Mapping[DeviceId, Mapping[tuple[str, Source], Results]],
        moment: Moment,
        without: Collection[str],
    ) -> dict[DeviceId, dict[str, Results]]:
        """By device and claim, the results that count at a moment."""
        present: dict[DeviceId, dict[str, Results]] = {}
        for device, uses in used.items():
            for (key, source), results in uses.items():
                if key not in without and self._is_there(key, source, moment):
                    present.setdefault(device, {})[key] = results
        return present

    def _load_of(self, present: Mapping[DeviceId, Mapping[str, Results]]) -> Load:
        taken: dict[Hashable, int] = {}
        for device, there in present.items():
            for name, amount in self._sum(there).items():
                taken[device, name] = amount
            found = self._inventory.by_id.get(device)
            for counter, amount, _ in found.draws if found else ():
                taken[counter] = taken.get(counter, 0) + amount
        return Load(taken, set(present), set(present))

    def _is_there(self, key: str, source: Source, moment: Moment) -> bool:
        """An allocated claim whose pods have all gone is being released."""
        if source.is_charge:
            return moment(self._charges[source.uid])
        if moment in (is_there_now, is_actual) or key in self._kept:
            return True
        return any(moment(self._charges[uid]) for uid in self.users[key])

    def _sum(self, there: Mapping[str, Results]) -> Mapping[str, int]:
        """What some claims take of one device. A Reservation's owners take theirs out of its."""
        if len(there) == 1 and len(results := next(iter(there.values()))) == 1:
            return takes(results[0].consumed)
        sums: dict[tuple[str, bool], dict[str, int]] = {}
        for key, results in there.items():
            part = sums.setdefault(self._reservation_of(key) if len(there) > 1 else ("", False), {})
            for each in results:
                accumulate(part, takes(each.consumed))
        total = sums.pop(("", False), {})
        for uid in {uid for uid, _ in sums}:
            accumulate(total, largest(sums.get((uid, own), {}) for own in (False, True)))
        return total

    def _reservation_of(self, key: str) -> tuple[str, bool]:
        """The Reservation that a claim is charged to, and whether the claim is its own."""
        for uid in (*self.users[key], *self.held_for[key]):
            if (charge := self._charges[uid]).is_reservation:
                return uid, True
            if charge.reservation_uid:
                return charge.reservation_uid, False
        return "", False

    def _apply(self, charge: Charge, sign: int) -> None:
        uid = charge.task.uid
        for each in charge.devices:
            self.held_for._apply(each.key, uid, sign)
            self._use(each.key, Source(uid, True), each.results, sign)
        for key in _named_by(charge):
            self.users._apply(key, uid, sign)
        self._touched.update(self.devices_of(charge))

    def _index(self, claim: ResourceClaim, sign: int) -> None:
        self.with_key._apply(claim.allocation_key, claim.uid, sign)
        for uid in claim.reserved_for:
            self.reserved_for._apply(uid, claim.uid, sign)
        self._use(claim.allocation_key, Source(claim.uid), claim.results or (), sign)

    def _set_write(self, key: str, pod: str, allocation: ClaimAllocation | None) -> None:
        writes = self._writes.setdefault(key, {})
        if old := writes.pop(pod, None):
            self._use(key, Source(pod), old.results, -1)
        if allocation:
            writes[pod] = allocation
            self._use(key, Source(pod), allocation.results, 1)
        if not writes:
            del self._writes[key]

    def _set_kept(self, key: str, kept: bool) -> bool:
        """Returns whether that is a change."""
        if kept == (key in self._kept):
            return False
        if kept:
            self._kept[key] = None
        else:
            del self._kept[key]
        for uid in self.with_key[key]:
            self._touched.update(each.device for each in self.claims.by_uid[uid].results or ())
        return True

    def _use(self, key: str, source: Source, results: Results, sign: int) -> None:
        by_device: dict[DeviceId, Results] = {}
        for each in results:
            if not each.admin:
                by_device[each.device] = (*by_device.get(each.device, ()), each)
        self._touched.update(by_device)
        for device, there in by_device.items():
            uses = self._uses.setdefault(device, {})
            if sign > 0:
                uses[key, source] = there
            else:
                del uses[key, source]
                if not uses:
                    del self._uses[device]


def _named_by(charge: Charge) -> Iterator[str]:
    """The claims of a bound pod."""
    task = charge.task
    if task.devices and task.node and not charge.is_reservation:
        yield from (each.key for each in task.devices.claims)
