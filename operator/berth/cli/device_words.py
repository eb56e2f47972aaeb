"""Format DRA devices, requests and holders as plain strings. The caller escapes them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from berth.cli.words import amounts, counted, some, title
from berth.explain.cluster import HoldView
from berth.explain.device_requests import Obstacle, RequestView, Supply
from berth.explain.devices import DeviceState, DeviceUse, DeviceView, GivenDevice, UseState
from berth.explain.misses import NearMiss
from berth.explain.tasks import Explanation
from berth.model.claims import DeviceResult, Quantities
from berth.model.constraints import Taint
from berth.model.devices import DeviceId
from berth.model.pods import Pod
from berth.model.quantities import format_quantity
from berth.model.resources import PODS, is_extended

_MOST_NAMED = 4
_MOST_USES = 8
_USES = {
    UseState.USED: "used by",
    UseState.RELEASING: "being released by",
    UseState.RESERVED: "reserved by",
    UseState.PROMISED: "promised to",
    UseState.PLANNED: "would go to",
}

Row = tuple[str, str, list[str]]
"""A device or a group of them, its state, and lines of detail."""


def taint(value: Taint) -> str:
    return f"{value.key}{f'={value.value}' if value.value else ''}:{value.effect}"


def given(alike: Sequence[Explanation]) -> list[str]:
    """A line for each request of one task, or for each of several tasks."""
    if len(alike) > 1:
        return [
            f"{each.task.name}{f' on {each.node}' if each.node else ''}: "
            f"{_results(each.devices, each.node)}"
            for each in alike
            if each.devices
        ]
    by_request = groupby(alike[0].devices or (), lambda e: _request_name(e.claim, e.result.request))
    return [
        _results(devices, alike[0].node) + (f" for {name}" if name else "")
        for name, devices in by_request
    ]


def request(view: RequestView) -> Iterator[str]:
    """What it asks for, and then what there is for it."""
    asked, query = view.request, view.request.query
    text = f"{_request_name(view.claim, asked.name)}: {asked.devices or 'all'} of class "
    text += query.device_class + (f" with {_amounts(query.capacity)}" if query.capacity else "")
    selectors = [counted(len(query.selectors), "selector")] * bool(query.selectors)
    yield ", ".join(
        [text, *selectors, *map(str, view.constraints), *["admin access"] * asked.admin]
    )
    if view.supply:
        yield f"- {_supply(view.supply, asked.devices)}"


def shortage(miss: NearMiss) -> str:
    parts = [amounts(miss.short)] * bool(miss.short) + ["free devices"] * bool(miss.taken)
    return " and ".join(parts) or "nothing"


def taken(misses: Iterable[NearMiss]) -> list[str]:
    """A device that several nodes reach is listed once."""
    lines = []
    for view in {each.found.device.id: each for miss in misses for each in miss.taken}.values():
        device = view.found.device
        where = f" on {device.reach.node}" if device.reach.node else ""
        left = f" has {_left(view)}" if view.state is DeviceState.SHARED and view.left else ""
        uses = some([_use(each, device.id) for each in view.uses], _MOST_NAMED, "; ")
        lines.append(f"{_name(device.id, device.reach.node)}{where}{left}: {uses}")
    return lines


def room(held: HoldView) -> list[str]:
    """A hold's amounts, and its devices by name in place of theirs."""
    rest = {name: n for name, n in held.amounts.items() if name not in held.from_devices}
    names = [_result(each.result, held.node) for each in held.devices or ()]
    if len(names) > _MOST_USES:
        names[_MOST_USES:] = [f"{len(names) - _MOST_USES} more devices"]
    if names and rest.keys() <= {PODS}:
        return names
    return [*amounts(rest).split(", "), *names]


def rows(views: Sequence[DeviceView], node: str) -> Iterator[Row]:
    """A row for each device in use. The others are grouped, and partitions only counted."""
    idle: dict[tuple[str, str], list[str]] = {}
    sets: dict[DeviceId, list[DeviceView]] = {}
    for view in views:
        device = view.found.device.id
        if counter_sets := view.found.counter_sets:
            sets.setdefault(device._replace(name=counter_sets[0][1]), []).append(view)
        if view.state in (DeviceState.SHARED, DeviceState.TAKEN):
            yield _name(device, node), view.state, _details(view)
        elif view.state in (DeviceState.TAINTED, DeviceState.UNUSABLE) or not counter_sets:
            idle.setdefault((view.state, _trouble(view)), []).append(_name(device, node))
    for key, members in sets.items():
        free = sum(each.state is DeviceState.FREE for each in members)
        if free == len(members):
            idle.setdefault((DeviceState.FREE, "can be partitioned"), []).append(_name(key, node))
        elif free:
            yield _name(key, node), "split", [f"{free} of {len(members)} partitions are free"]
    for (state, why), names in idle.items():
        if len(names) == 1:
            yield names[0], state, [why]
        else:
            yield counted(len(names), "device"), state, [some(names, _MOST_NAMED), why]


def _details(view: DeviceView) -> list[str]:
    uses = [_use(each, view.found.device.id) for each in view.uses]
    if len(uses) > _MOST_USES:
        uses[_MOST_USES:] = [f"and {len(uses) - _MOST_USES} more"]
    left = _left(view) if view.state is DeviceState.SHARED and view.left else ""
    return [left, *uses, _trouble(view)]


def _left(view: DeviceView) -> str:
    return f"{_amounts(view.left or (), view.found.device.id.driver)} left"


def _trouble(view: DeviceView) -> str:
    taints = ", ".join(map(taint, view.found.taints))
    return view.found.problem or (taints and f"taint {taints}")


def _use(use: DeviceUse, device: DeviceId) -> str:
    """A claim is named unless it was made for its one pod."""
    names = [each.path if type(each) is Pod else title(each) for each in use.holders]
    who, claim = some(names, 3), use.claim
    if claim and not use.holders:
        who = f"claim {claim.namespace}/{claim.name}, which no bound pod names"
    elif claim and not claim.owner_uid:
        who += f" through claim {claim.name}"
    share = f" ({_amounts(use.consumed, device.driver)})" if use.consumed else ""
    return f"{_USES[use.state]} {who}{share}"


def _supply(supply: Supply, wanted: int) -> str:
    ruled_out, selector = counted(supply.ruled_out, "device"), " ".join(supply.selector.split())
    match supply.obstacle:
        case Obstacle.NO_CLASS:
            return "there is no such class"
        case Obstacle.NO_DEVICES:
            return "the nodes that it may use have no devices"
        case Obstacle.CLASS_SELECTOR:
            return f"none matches: the class's selector rules out {ruled_out}: {selector}"
        case Obstacle.SELECTOR:
            return f"none matches: this selector rules out {ruled_out}: {selector}"
        case Obstacle.SELECTOR_ERROR:
            return f"this selector fails on {ruled_out}: {selector}"
        case Obstacle.CAPACITY:
            return f"none matches: that capacity rules out {ruled_out}"
    parts = [f"{supply.matching} matching"]
    if unusable := supply.matching - supply.usable:
        taints = some([taint(each) for each in supply.taints], 3)
        parts.append(f"{unusable} unusable" + (f" (tainted {taints})" if taints else ""))
    parts.append(f"{supply.free} free")
    if supply.most_on_a_node < min(wanted, supply.free):
        parts.append(f"at most {supply.most_on_a_node} on one node")
    elif supply.overlap and wanted != 1:
        parts.append("which are partitions and may overlap")
    return ", ".join(parts)


def _request_name(claim: str, name: str) -> str:
    """Without a claim, only the name of an extended resource means something to the user."""
    if claim:
        return f'request "{name}" of claim "{claim}"'
    return name if is_extended(name) else ""


def _results(devices: Iterable[GivenDevice], node: str) -> str:
    return some([_result(each.result, node) for each in devices])


def _result(result: DeviceResult, node: str) -> str:
    share = _amounts(result.consumed or (), result.device.driver)
    detail = "admin access" if result.admin else share
    return _name(result.device, node) + (f" ({detail})" if detail else "")


def _name(device: DeviceId, node: str) -> str:
    """The pool is left out if it is named after the node."""
    return device.name if device.pool == node else f"{device.pool}/{device.name}"


def _amounts(amounts: Quantities, driver: str = "") -> str:
    return ", ".join(f"{k.removeprefix(f'{driver}/')}={format_quantity(n)}" for k, n in amounts)
