"""A Usage object as it is stored. Its amounts are in cores, devices or bytes."""

from collections.abc import Mapping

from berth.kube.parse.values import EMPTY, Invalid, Json, identity, instant
from berth.model.resources import in_base_units, unit
from berth.model.times import timestamp
from berth.model.usage import QueueUse, Spent, Usage, UsageSpec, day_of


def usage(raw: Json) -> Usage:
    """The API server has checked its types."""
    spec = raw["spec"]
    try:
        day = day_of(instant(f"{spec['day']}T00:00:00Z", "day"))
        queues = {name: _use(each) for name, each in (spec.get("queues") or EMPTY).items()}
        since, until = instant(spec["since"], "since"), instant(spec["until"], "until")
    except Invalid as error:
        return Usage(**identity(raw), spec=None, problem=str(error))
    return Usage(**identity(raw), spec=UsageSpec(day, spec["part"], since, until, queues))


def encode(spec: UsageSpec) -> Json:
    return {
        "day": timestamp(spec.day)[:10],
        "part": spec.part,
        "since": timestamp(spec.since),
        "until": timestamp(spec.until, microseconds=True),
        "queues": {name: _encode_use(each) for name, each in spec.queues.items()},
    }


def _use(raw: Json) -> QueueUse:
    hours = {flavor: _amounts(each) for flavor, each in raw.get("hours", EMPTY).items()}
    spent = None
    if budget := raw.get("budget"):
        start = instant(budget["periodStart"], "periodStart")
        spent = Spent(budget["periodSeconds"], start, _amounts(budget.get("hours", EMPTY)))
    return QueueUse(hours, _amounts(raw.get("recent", EMPTY)), spent)


def _encode_use(use: QueueUse) -> Json:
    fields: Json = {"hours": {flavor: _encode_amounts(each) for flavor, each in use.hours.items()}}
    if use.recent:
        fields["recent"] = _encode_amounts(use.recent)
    if spent := use.spent:
        fields["budget"] = {
            "periodSeconds": spent.period,
            "periodStart": timestamp(spent.start),
            "hours": _encode_amounts(spent.hours),
        }
    return fields


def _amounts(raw: Json) -> dict[str, float]:
    return {name: amount * unit(name) for name, amount in raw.items()}


def _encode_amounts(amounts: Mapping[str, float]) -> Json:
    """Nine significant digits, so that a second of one GPU counts beside a day of thousands."""
    return {name: float(f"{in_base_units(name, each):.9g}") for name, each in amounts.items()}
