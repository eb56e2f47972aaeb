"""A node's devices as amounts, in which each physical device counts once."""

from collections import Counter
from collections.abc import Hashable, Iterable

from berth.explain.devices import DeviceView, UseState
from berth.model.resources import MILLI


def by_driver(views: Iterable[DeviceView]) -> dict[str, tuple[int, int, int, int, int]]:
    """In thousandths: all, used, releasing, held and idle. A counter set is one device."""
    units: dict[tuple[str, Hashable], Counter[UseState]] = {}
    for found, _, _, uses in views:
        for unit in found.counter_sets or (found.device.id,):
            parts = units.setdefault((found.device.id.driver, unit), Counter())
            for use in uses:
                parts[use.state] += found.part(use.consumed)[0] // max(len(found.counter_sets), 1)
    rows: dict[str, list[tuple[int, int, int]]] = {}
    for (driver, _), parts in units.items():
        used = min(parts[UseState.USED], MILLI)
        releasing = min(parts[UseState.RELEASING], MILLI - used)
        held = max(parts[UseState.RESERVED] + parts[UseState.PROMISED] - releasing, 0)
        rows.setdefault(driver, []).append((used, releasing, min(held, MILLI - used - releasing)))
    result = {}
    for driver, each in sorted(rows.items()):
        used, releasing, held = map(sum, zip(*each, strict=True))
        whole = MILLI * len(each)
        result[driver] = whole, used, releasing, held, whole - used - releasing - held
    return result
