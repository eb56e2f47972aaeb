"""The text output, with a function for each of `as_json`'s."""

import time
from collections.abc import Iterator, Sequence
from itertools import accumulate, zip_longest
from textwrap import wrap

from rich.console import Console
from rich.text import Text

from berth.cli import device_words, words
from berth.cli.explain_text import explanations as explanations
from berth.cli.job_text import jobs as jobs
from berth.cli.queue_text import queue_detail as queue_detail
from berth.cli.queue_text import queues as queues
from berth.cli.terminal import new_console, new_table, plain, show, stacked
from berth.cli.words import amount, counted, moment, some
from berth.explain.cluster import HoldView, NodeView, ResourceBreakdown, WindowView
from berth.explain.devices import DeviceView
from berth.explain.usage import UsageReport
from berth.model.resources import (
    CPU,
    DEVICE_CLASS,
    MEMORY,
    PODS,
    hours_text,
    is_extended,
)
from berth.model.text import printable
from berth.model.times import timestamp

# Each part has its own character too, for terminals and readers without colour.
_PARTS = {
    "used": ("█#", "blue"),
    "releasing": ("▓~", "yellow"),
    "held": ("▒+", "magenta"),
    "idle": ("·.", "green"),
}


def nodes(found: list[NodeView], remote: Sequence[DeviceView] = ()) -> None:
    console = new_console()
    if not found:
        console.print("There are no nodes.")
        return
    style = 1 if console.options.ascii_only else 0
    header = ["NODE", "RESOURCE", "", "USED", "REL.", "HELD", "IDLE", "TOTAL"]
    rows = [
        ("" if index else _node_title(view), *row)
        for view in found
        for index, row in enumerate(_node_rows(view))
    ]
    cells = [
        [title, label, "", *(amount(unit, n) for n in (*breakdown[1:], breakdown[0]))]
        for title, label, unit, breakdown in rows
    ]
    widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
    widths[2] = max(8, min(32, console.width - sum(widths) - 2 * (len(widths) - 1)))

    def line(row: list[str], bar: Text, row_style: str = "") -> Text:
        left = f"{row[0]:{widths[0]}}  {row[1]:{widths[1]}}  "
        right = "".join(f"  {cell:>{n}}" for cell, n in zip(row[3:], widths[3:], strict=True))
        return plain(left, row_style) + bar + plain(right, row_style)

    # Laid out here, since a Table takes seconds over thousands of nodes.
    lines = [line(header, plain(" " * widths[2]), "bold")]
    lines += [
        line(row, _bar(breakdown, widths[2], style))
        for row, (*_, breakdown) in zip(cells, rows, strict=True)
    ]
    legend = (plain(f"{marks[style]} {part}", colour) for part, (marks, colour) in _PARTS.items())
    for each in (*lines, plain("  ").join(legend)):
        console.print(each, soft_wrap=True)
    _devices(console, [*((e.node.name, e.devices or ()) for e in found), ("(several)", remote)])


def holds(found: list[HoldView], windows: Sequence[WindowView] = ()) -> None:
    console = new_console()
    if not (found or windows):
        console.print("There are no holds.")
        return
    table = new_table("NODE", "HOLD", "ROOM", "WHY, AND UNTIL WHEN")
    for held in found:
        why = [words.purpose(held), words.until(held)]
        if held.awaits:
            why.append(f"awaits {some([each.pod.path for each in held.awaits], 3)}")
        holder = words.name_of(held.holder)
        table.add_row(
            plain(held.node),
            stacked([plain(holder, "bold"), plain(held.kind, "magenta")]),
            stacked(map(plain, device_words.room(held))),
            stacked(map(plain, why)),
        )
    for window, names in windows:
        why = [f"starts {moment(window.starts)}", f"ends {moment(window.ends)}"]
        table.add_row(
            plain(some(names, 2) or "none"),
            stacked([plain(window.name, "bold"), plain("maintenance", "magenta")]),
            plain(f"all of {counted(len(names), 'node')}"),
            stacked(map(plain, why + ["evicts what is left"] * window.evicts)),
        )
    show(console, table)


def usage(found: UsageReport) -> None:
    console, period = new_console(), f"from {timestamp(found.since)} to {timestamp(found.until)}"
    if not found.items:
        console.print(f"No usage is stored {period}.")
        return
    names = sorted({name for each in found.items for name in each.hours})
    headers = (printable(name).replace(DEVICE_CLASS, "class/\n") for name in names)
    table = new_table("QUEUE", "FLAVOR", *headers)
    for column in table.columns[2:]:
        column.justify, column.no_wrap = "right", True
    for queue, flavor, hours in found.items:
        cells = (hours_text(name, hours.get(name, 0), ",.2f") for name in names)
        table.add_row(plain(queue, "bold"), plain(flavor), *map(plain, cells))
    console.print(f"Resource-hours {period}")
    show(console, table)


def _node_title(view: NodeView) -> str:
    states = ["cordoned"] * view.node.cordoned
    if window := view.maintenance:
        states.append("in maintenance" if window.starts <= time.time() else "maintenance ahead")
    return f"{view.node.name} ({', '.join(states)})" if states else view.node.name


def _node_rows(view: NodeView) -> Iterator[tuple[str, str, ResourceBreakdown]]:
    """Each with its label, and a resource in whose unit it is. Devices have a row a driver."""
    for name in _worth_showing(view.resources):
        if name not in view.node.from_devices:
            yield name, name, view.resources[name]
    for driver, breakdown in view.drivers().items():
        yield driver, DEVICE_CLASS, breakdown


def _devices(console: Console, places: list[tuple[str, Sequence[DeviceView]]]) -> None:
    rows = [
        ("" if index else place, printable(name), state, details)
        for place, views in places
        for index, (name, state, details) in enumerate(device_words.rows(views, place))
    ]
    if not rows:
        return
    rows.insert(0, ("NODE", "DEVICE", "STATE", ["DETAIL"]))
    widths = [max(len(row[column]) for row in rows) + 2 for column in range(3)]
    rest = max(console.width - sum(widths), 24)
    console.print()
    for number, (place, name, state, details) in enumerate(rows):
        left = f"{place:{widths[0]}}{name:{widths[1]}}{state:{widths[2]}}"
        lines = (
            line
            for each in map(printable, details)
            for line in wrap(each, rest, subsequent_indent="  ", break_on_hyphens=False)
        )
        for start, line in zip_longest([left], lines, fillvalue=""):
            text = plain(f"{start:{len(left)}}{line}".rstrip(), "" if number else "bold")
            console.print(text, soft_wrap=True)


def _worth_showing(resources: dict[str, ResourceBreakdown]) -> list[str]:
    """The resources to show: cpu, memory, devices, `pods` when low, and any other in use."""

    def shown(name: str, breakdown: ResourceBreakdown) -> bool:
        if name == PODS:
            return breakdown.idle * 4 < breakdown.allocatable
        return name in (CPU, MEMORY) or is_extended(name) or breakdown.idle < breakdown.allocatable

    return [name for name in sorted(resources) if shown(name, resources[name])]


def _bar(breakdown: ResourceBreakdown, width: int, style: int) -> Text:
    """Draw a usage bar. Each non-zero part gets a cell, so a node never falsely looks full."""
    parts = breakdown[1:]
    spare, whole = width - sum(map(bool, parts)), sum(parts)
    edges = [0, *(round(spare * edge / whole) for edge in accumulate(parts))]
    bar = Text()
    for index, (marks, colour) in enumerate(_PARTS.values()):
        bar.append(marks[style] * (edges[index + 1] - edges[index] + bool(parts[index])), colour)
    return bar
