"""Parse a MaintenanceWindow."""

import math
from contextlib import suppress

from berth.kube.parse import schemas, selectors
from berth.kube.parse.reservations import condition
from berth.kube.parse.values import EMPTY, Invalid, Json, checked, duration, identity, instant
from berth.model.maintenance import InTheWay, MaintenanceWindow, WindowStatus
from berth.model.times import NEVER

_SPEC = {"nodeSelector": schemas.SELECTOR, "startsAt": str, "duration": str, "evict": bool}


def window(raw: Json) -> MaintenanceWindow:
    created = instant(raw["metadata"]["creationTimestamp"])
    try:
        fields = _spec(checked(raw.get("spec") or EMPTY, _SPEC, "spec"), created)
    except Invalid as error:
        fields = {"problem": str(error)}
    with suppress(Invalid, KeyError):  # It is then written afresh.
        fields["status"] = _status(raw.get("status") or EMPTY)
    return MaintenanceWindow(**identity(raw), created=created, **fields)


def _spec(spec: Json, created: float) -> Json:
    if "nodeSelector" not in spec:
        raise Invalid("it has no nodeSelector")
    starts = instant(spec["startsAt"], "startsAt") if "startsAt" in spec else created
    if not (seconds := duration(spec.get("duration", ""), "duration")):
        raise Invalid("its duration is zero")
    return {
        "selector": selectors.selector(spec["nodeSelector"], "nodeSelector"),
        "starts": math.floor(starts),
        "ends": math.ceil(starts + seconds),
        "evicts": spec.get("evict", False),
    }


def _status(raw: Json) -> WindowStatus:
    return WindowStatus(
        raw.get("phase", ""),
        raw.get("nodes", 0),
        raw.get("remaining", 0),
        tuple(map(_in_the_way, raw.get("inTheWay") or ())),
        _time(raw.get("emptyAt")),
        next(map(condition, raw.get("conditions") or ()), None),
    )


def _in_the_way(raw: Json) -> InTheWay:
    names = raw["kind"], raw.get("namespace", ""), raw["name"], raw["node"]
    return InTheWay(*names, raw["reason"], _time(raw.get("until")))


def _time(text: str | None) -> float:
    return instant(text) if text else NEVER
