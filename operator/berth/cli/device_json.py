"""DRA devices in the output of `-o json`. Add to these fields, and change none."""

from collections.abc import Iterable

from berth.cli import device_words
from berth.cli.words import identity
from berth.explain.device_requests import RequestView, Supply
from berth.explain.devices import DeviceUse, DeviceView, GivenDevice
from berth.kube.client.api import Json
from berth.model.claims import Quantities
from berth.model.devices import DeviceId
from berth.model.quantities import NANO


def given(devices: Iterable[GivenDevice]) -> list[Json]:
    return [
        _id(result.device)
        | {
            "claim": claim or None,
            "request": result.request or None,
            "consumed": _numbers(result.consumed),
            "adminAccess": result.admin,
        }
        for claim, result in devices
    ]


def views(found: Iterable[DeviceView]) -> list[Json]:
    return [
        _id(device.device.id)
        | {
            "state": state,
            "left": _numbers(left),
            "counterSets": [name for _, name in device.counter_sets],
            "taints": list(map(device_words.taint, device.taints)),
            "problem": device.problem or None,
            "uses": list(map(_use, uses)),
        }
        for device, state, left, uses in found
    ]


def requests(found: Iterable[RequestView]) -> list[Json]:
    return [
        {
            "claim": claim or None,
            "request": request.name,
            "class": request.query.device_class,
            "count": request.devices or None,
            "capacity": _numbers(request.query.capacity),
            "supply": supply and _supply(supply),
        }
        for claim, request, _, supply in found
    ]


def _supply(supply: Supply) -> Json:
    return {
        "obstacle": supply.obstacle,
        "selector": supply.selector or None,
        "matching": supply.matching,
        "usable": supply.usable,
        "free": supply.free,
        "taints": list(map(device_words.taint, supply.taints)),
    }


def _use(use: DeviceUse) -> Json:
    return {
        "state": use.state,
        "resourceClaim": use.claim and {"namespace": use.claim.namespace, "name": use.claim.name},
        "holders": list(map(identity, use.holders)),
        "consumed": _numbers(use.consumed),
    }


def _id(device: DeviceId) -> Json:
    return {"driver": device.driver, "pool": device.pool, "device": device.name}


def _numbers(amounts: Quantities | None) -> Json | None:
    if amounts is None:
        return None
    return {name: n / NANO if n % NANO else n // NANO for name, n in amounts}
