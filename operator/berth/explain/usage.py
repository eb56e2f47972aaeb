"""What each queue has used since some day, from the stored Usage objects."""

from collections.abc import Iterable
from typing import NamedTuple

from berth.model.resources import PODS
from berth.model.usage import Hours, Usage, day_of


class UsedHours(NamedTuple):
    queue: str
    flavor: str
    hours: Hours


class UsageReport(NamedTuple):
    since: float
    until: float
    """Both are those of what was counted, or else of what was asked for."""
    items: list[UsedHours]


def report(records: Iterable[Usage], since: float, now: float) -> UsageReport:
    """Usage is kept by day, so the whole of the first day counts."""
    specs = [each.spec for each in records if each.spec and each.spec.day >= day_of(since)]
    sums: dict[tuple[str, str], dict[str, float]] = {}
    for spec in specs:
        for queue, use in spec.queues.items():
            for flavor, hours in use.hours.items():
                total = sums.setdefault((queue, flavor), {})
                for name in hours.keys() - {PODS}:
                    total[name] = total.get(name, 0) + hours[name]
    return UsageReport(
        min((each.since for each in specs), default=day_of(since)),
        max((each.until for each in specs), default=now),
        [UsedHours(*key, sums[key]) for key in sorted(sums) if sums[key]],
    )
