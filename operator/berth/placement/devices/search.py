"""The exact search for a task's devices on one node: depth first, with a bound on its steps."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from berth.ledger.devices.load import Load
from berth.ledger.devices.pools import PoolDevice
from berth.model.claims import (
    MOST_DEVICES,
    MOST_RESULTS,
    DeviceConstraint,
    DeviceResult,
    Quantities,
    SubRequest,
)
from berth.model.devices import Attribute, DeviceId
from berth.model.resources import Resources


class Candidate(NamedTuple):
    found: PoolDevice
    consumed: Quantities | None


class Option(NamedTuple):
    """One way to meet a request: so many of these candidates, the preferred ones first."""

    claim: int
    request: SubRequest
    candidates: list[Candidate]
    devices: int
    constraints: tuple[DeviceConstraint, ...]


class OutOfStepsError(Exception):
    pass


def _urgency(options: Sequence[Option]) -> tuple[bool, int]:
    """The least choice first. Requests with alternatives keep their order, which ranks those."""
    return (True, 0) if options[1:] else (False, len(options[0].candidates) - options[0].devices)


class DeviceSearch:
    def __init__(
        self, requests: Sequence[Sequence[Option]], load: Load, allowance: Resources, steps: int
    ) -> None:
        """`allowance` is how much may be charged of the resources that have a limit.

        `steps` are those beyond twice what it takes to meet every option without going back.
        """
        self._order = {id(option): n for n, each in enumerate(requests) for option in each}
        self._requests, self._load = sorted(requests, key=_urgency), load
        self._steps = (
            steps + sum(e.devices * len(e.candidates) for each in requests for e in each) * 2
        )
        self._allowance = dict(allowance)
        self._chosen: list[tuple[Option, Candidate]] = []
        self._sizes: Counter[int] = Counter()
        self._values: dict[tuple[int, DeviceConstraint], list[Attribute | None]] = {}
        self._roles: dict[DeviceId, Hashable] = {}

    def run(self) -> list[tuple[int, DeviceResult]] | None:
        """Each result with its claim's number. The load is used up."""
        if not self._request(0):
            return None
        self._chosen.sort(key=lambda each: self._order[id(each[0])])
        return [
            (claim, DeviceResult(each.found.device.id, request.name, each.consumed, request.admin))
            for (claim, request, *_), each in self._chosen
        ]

    def _request(self, index: int) -> bool:
        if index == len(self._requests):
            return True
        for option in self._requests[index]:
            size, total = self._sizes[option.claim], len(self._chosen)
            small = size + option.devices <= MOST_RESULTS and total + option.devices <= MOST_DEVICES
            if small and self._devices(index, option, option.candidates, option.devices):
                return True
        return False

    def _devices(self, index: int, option: Option, among: list[Candidate], missing: int) -> bool:
        """Choose the rest of a request's devices. Their order does not matter, so it is fixed."""
        if not missing:
            return self._request(index + 1)
        self._steps -= len(among)
        if self._steps < 0:
            raise OutOfStepsError
        fitting = [each for each in among if self._fits(option, each)]
        if self._too_few_values(option, fitting, missing):
            return False
        failed: set[Hashable] = set()
        for number, candidate in enumerate(fitting[: max(len(fitting) - missing + 1, 0)], 1):
            if failed and self._likeness(candidate) in failed:
                continue
            taking = None if option.request.admin else self._load.take(*candidate)
            self._count(option, candidate, 1)
            if self._devices(index, option, fitting[number:], missing - 1):
                return True
            self._count(option, candidate, -1)
            if taking:
                self._load.give_back(taking)
            failed.add(self._likeness(candidate))
        return False

    def _fits(self, option: Option, candidate: Candidate) -> bool:
        found, admin = candidate.found, option.request.admin
        if not (admin or self._load.admits(*candidate)):
            return False
        if candidate.consumed is None and self._is_in_claim(option, found):
            return False
        if self._allowance and not admin and (part := found.part(candidate.consumed)[0]):
            left = self._allowance.get
            if any(part > left(name, part) for name in found.resources):
                return False
        for each in option.constraints:
            value = found.device.attributes.get(each.attribute)
            others = self._values.get((option.claim, each))
            if value is None or (others and (value in others) == each.distinct):
                return False
        return True

    def _is_in_claim(self, option: Option, found: PoolDevice) -> bool:
        """Admin access takes nothing, yet a claim never lists one whole device twice."""
        return any(
            other.claim == option.claim and each.found is found
            for other, each in self._chosen
            if other.request.admin or option.request.admin
        )

    def _too_few_values(self, option: Option, fitting: list[Candidate], missing: int) -> bool:
        return any(
            len({each.found.device.attributes[constraint.attribute] for each in fitting}) < missing
            for constraint in option.constraints
            if constraint.distinct
        )

    def _count(self, option: Option, candidate: Candidate, sign: int) -> None:
        found = candidate.found
        self._sizes[option.claim] += sign
        if sign > 0:
            self._chosen.append((option, candidate))
        else:
            self._chosen.pop()
        for each in option.constraints:
            values = self._values.setdefault((option.claim, each), [])
            if sign > 0:
                values.append(found.device.attributes[each.attribute])
            else:
                values.pop()
        if self._allowance and not option.request.admin:
            for name in self._allowance.keys() & found.resources:
                self._allowance[name] -= sign * found.part(candidate.consumed)[0]

    def _likeness(self, candidate: Candidate) -> Hashable:
        """Equal for devices that can change places in any solution, so that one stands for all."""
        found, load = candidate.found, self._load
        device = found.device
        if not self._roles:
            self._roles = self._find_roles()
        left = tuple(
            (name, each.value, load.taken.get((device.id, name), 0))
            for name, each in device.capacity.items()
            if device.shareable
        )
        uses = tuple(id(option) for option, each in self._chosen if each.found is found)
        state = left, uses, device.id in load.open
        return self._roles[device.id], found.draws, found.weight, found.resources, state

    def _find_roles(self) -> dict[DeviceId, Hashable]:
        """What each device is to every request and constraint."""
        roles: dict[DeviceId, list[Hashable]] = {}
        for option in (each for request in self._requests for each in request):
            for found, consumed in option.candidates:
                values = tuple(found.device.attributes.get(e.attribute) for e in option.constraints)
                roles.setdefault(found.device.id, []).append((id(option), consumed, values))
        return {device: tuple(each) for device, each in roles.items()}
