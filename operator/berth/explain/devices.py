"""Views of DRA devices: which a task has, who has each, and what is left of it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from berth.ledger.charges import Charge, Presence
from berth.ledger.devices.load import WHOLE, Load
from berth.ledger.devices.pools import PoolDevice
from berth.ledger.devices.window import IDLE
from berth.ledger.ledger import Ledger
from berth.model.claims import ClaimAllocation, DeviceResult, Quantities, ResourceClaim, Results
from berth.model.devices import DeviceId
from berth.model.pods import Pod
from berth.model.tasks import Task
from berth.model.text import natural_order


class UseState(StrEnum):
    USED = "used"
    RELEASING = "releasing"
    RESERVED = "reserved"
    PROMISED = "promised"
    PLANNED = "planned"
    """Only the dry run has given it out."""


class DeviceState(StrEnum):
    FREE = "free"
    SHARED = "shared"
    TAKEN = "taken"
    BLOCKED = "blocked"
    """A partition that overlaps one that is taken."""
    TAINTED = "tainted"
    UNUSABLE = "unusable"


class GivenDevice(NamedTuple):
    claim: str
    """The entry of `resourceClaims`. Empty for an extended resource or a placed Reservation."""
    result: DeviceResult


class DeviceUse(NamedTuple):
    state: UseState
    claim: ResourceClaim | None
    holders: tuple[Task, ...]
    consumed: Quantities | None


class DeviceView(NamedTuple):
    found: PoolDevice
    state: DeviceState
    left: Quantities | None
    """Of each capacity, if the device can be shared."""
    uses: tuple[DeviceUse, ...]


def has_dra(ledger: Ledger) -> bool:
    inventory = ledger.devices.inventory
    return bool(inventory.by_id or inventory.served_by or ledger.devices.usage.claims.by_uid)


def given(task: Task, claims: Iterable[ClaimAllocation]) -> tuple[GivenDevice, ...]:
    entries = {each.key: each.entry for each in task.devices.claims} if task.devices else {}
    return tuple(
        GivenDevice(entries.get(each.key, ""), result) for each in claims for result in each.results
    )


def of_task(ledger: Ledger, task: Task) -> tuple[GivenDevice, ...]:
    """The devices of its hold, or else those that its claims have."""
    if (charge := ledger.charges.get(task.uid)) and charge.devices:
        return given(task, charge.devices)
    keys = (each.key for each in task.devices.claims) if task.devices else ()
    return given(task, filter(None, map(ledger.devices.allocation_of, keys)))


def of_hold(ledger: Ledger, charge: Charge) -> tuple[GivenDevice, ...]:
    """For a Reservation, the devices that its owners have not taken."""
    if not (charge.is_reservation and charge.task.node):
        return of_task(ledger, charge.task)
    results = tuple(result for each in charge.devices for result in each.results)
    return tuple(GivenDevice("", each) for each in _not_taken(ledger, charge.task.uid, results))


def conditions(ledger: Ledger, task: Task, devices: Iterable[GivenDevice]) -> list[str]:
    """The binding conditions that the task would still have to wait for."""
    by_id, usage = ledger.devices.inventory.by_id, ledger.devices.usage
    needs = task.devices.claims if task.devices else ()
    claims = {each.entry: usage.claim(each.key) for each in needs}
    awaited: list[str] = []
    for entry, result in devices:
        if (claim := claims.get(entry)) and claim.results is not None:
            awaited += claim.awaited
        elif found := by_id.get(result.device):
            awaited += found.device.binding_conditions
    return sorted(set(awaited))


def views(ledger: Ledger, devices: Iterable[DeviceId]) -> tuple[DeviceView, ...]:
    by_id = ledger.devices.inventory.by_id
    ids = sorted(by_id.keys() & set(devices), key=lambda each: natural_order(str(each)))
    load = ledger.devices.usage.load(ids, IDLE)
    return tuple(_view(ledger, by_id[each], load) for each in ids)


def remote(ledger: Ledger) -> tuple[DeviceView, ...]:
    """The devices that belong to no one node."""
    by_reach = ledger.devices.inventory.remote.members.values()
    return views(ledger, (each for devices in by_reach for each in devices))


def _view(ledger: Ledger, found: PoolDevice, load: Load) -> DeviceView:
    device, left = found.device, None
    if device.shareable:
        is_whole = (device.id, WHOLE) in load.taken
        left = tuple(
            (name, 0 if is_whole else max(each.value - load.taken.get((device.id, name), 0), 0))
            for name, each in sorted(device.capacity.items())
        )
    if device.id in load.busy:
        has_room = left is not None and load.admits(found, ()) and all(n for _, n in left)
        state = DeviceState.SHARED if has_room else DeviceState.TAKEN
    elif not load.admits(found, None):
        state = DeviceState.BLOCKED
    elif found.problem:
        state = DeviceState.UNUSABLE
    else:
        state = DeviceState.TAINTED if found.taints else DeviceState.FREE
    uses = sorted(
        _uses(ledger, device.id),
        key=lambda each: (
            list(UseState).index(each.state),
            [natural_order(task.path) for task in each.holders],
        ),
    )
    return DeviceView(found, state, left, tuple(uses))


def _uses(ledger: Ledger, device: DeviceId) -> Iterator[DeviceUse]:
    usage = ledger.devices.usage
    for key in sorted(usage.keys_on(device)):
        allocation = ledger.devices.allocation_of(key)
        results = allocation.results if allocation else ()
        results = tuple(each for each in results if each.device == device and not each.admin)
        charges = [ledger.charges[uid] for uid in (*usage.users[key], *usage.held_for[key])]
        if (state := _state(charges)) is UseState.RESERVED:
            results = _not_taken(ledger, charges[0].task.uid, results)
        holders = tuple(sorted((each.task for each in charges), key=lambda each: each.path))
        yield from (DeviceUse(state, usage.claim(key), holders, e.consumed) for e in results)


def _state(charges: list[Charge]) -> UseState:
    """A claim is in use until all its pods are leaving, and also if it has none."""
    if bound := [each for each in charges if isinstance(each.task, Pod) and each.task.node]:
        leaving = all(each.presence is Presence.RELEASING for each in bound)
        return UseState.RELEASING if leaving else UseState.USED
    if not charges:
        return UseState.USED
    return UseState.RESERVED if charges[0].task.node else UseState.PROMISED


def _not_taken(ledger: Ledger, uid: str, results: Results) -> Results:
    """A Reservation's devices and shares, less those that its owners have."""
    owners = (ledger.charges[each].task for each in ledger.reservations.consumers[uid])
    taken: dict[DeviceId, Counter[str]] = {}
    for _, result in {each for owner in owners for each in _keyed(ledger, owner)}:
        taken.setdefault(result.device, Counter()).update(dict(result.consumed or ()))
    left = []
    for each in results:
        if (used := taken.get(each.device)) is None:
            left.append(each)
        elif rest := Counter(dict(each.consumed or ())) - used:
            left.append(each._replace(consumed=tuple(rest.items())))
        if used:
            taken[each.device] = used - Counter(dict(each.consumed or ()))
    return tuple(left)


def _keyed(ledger: Ledger, task: Task) -> Iterator[tuple[str, DeviceResult]]:
    """Each device with its claim's key, so that pods that share a claim count once."""
    keys = {each.entry: each.key for each in task.devices.claims} if task.devices else {}
    return ((keys.get(entry, task.uid), result) for entry, result in of_task(ledger, task))
