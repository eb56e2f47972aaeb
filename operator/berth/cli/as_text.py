"""The text output. Every string goes through `_text`, so none is markup or a control code."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, groupby, zip_longest
from textwrap import wrap

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from berth.cli import device_words, words
from berth.cli.answers import Answer
from berth.cli.words import amount, amounts, counted, moment, some
from berth.explain.cluster import HoldView, NodeView, QueueView, ResourceBreakdown, WindowView
from berth.explain.devices import DeviceView
from berth.explain.tasks import Explanation, GangProgress, Verdict
from berth.explain.usage import UsageReport
from berth.model.pods import Pod
from berth.model.queues import QueueAmounts, Quota
from berth.model.resources import (
    CPU,
    DEVICE_CLASS,
    MEMORY,
    NOTHING,
    PODS,
    Resources,
    hours_text,
    is_extended,
)
from berth.model.text import printable
from berth.model.times import NEVER, timestamp

_MOST_LISTED = 8
_LONGEST_TEXT = 1200
_PIPED_WIDTH = 160
_VERDICTS = {
    Verdict.FITS: ("fits", "green"),
    Verdict.PIPELINED: ("has room promised", "cyan"),
    Verdict.WAITING: ("waits", "yellow"),
    Verdict.PLACED: ("is placed", "green"),
    Verdict.ENDED: ("has ended", "dim"),
    Verdict.OTHER_SCHEDULER: ("is another scheduler's", "magenta"),
}
# Each part has its own character too, for terminals and readers without colour.
_PARTS = {
    "used": ("█#", "blue"),
    "releasing": ("▓~", "yellow"),
    "held": ("▒+", "magenta"),
    "idle": ("·.", "green"),
}


def explanations(answer: Answer) -> None:
    console = _console()
    for index, (document, alike) in enumerate(_grouped(answer)):
        if index:
            console.print()
        first, (verb, colour) = alike[0], _VERDICTS[alike[0].verdict]
        heading = _text(_subject(document, alike), "bold") + _text(" ")
        heading += _text(verb + (f": {first.reason}" if _adds_to_verdict(first) else ""), colour)
        console.print(heading)
        places = some(list(dict.fromkeys(each.node for each in alike)))
        message = first.message.replace(f" on {first.node}", f" on {places}", 1)
        _print(console, Padding(_text(message), (0, 0, 0, 2)))
        grid = Table.grid(padding=(0, 2))
        grid.add_column(style="dim", no_wrap=True)
        grid.add_column(overflow="fold")
        for label, lines in _evidence(alike):
            if len(lines) > _MOST_LISTED and label != "Requests":
                lines[_MOST_LISTED:] = [f"and {len(lines) - _MOST_LISTED} more"]
            for number, line in enumerate(lines):
                grid.add_row(_text("" if number else label), _text(line))
        _print(console, Padding(grid, (0, 0, 0, 2)))
    for note in answer.notes:
        _print(console, _text(f"Note: {note}", "dim"))


def nodes(found: list[NodeView], remote: Sequence[DeviceView] = ()) -> None:
    console = _console()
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
        return _text(left, row_style) + bar + _text(right, row_style)

    # Laid out here, since a Table takes seconds over thousands of nodes.
    lines = [line(header, _text(" " * widths[2]), "bold")]
    lines += [
        line(row, _bar(breakdown, widths[2], style))
        for row, (*_, breakdown) in zip(cells, rows, strict=True)
    ]
    legend = (_text(f"{marks[style]} {part}", colour) for part, (marks, colour) in _PARTS.items())
    for each in (*lines, _text("  ").join(legend)):
        console.print(each, soft_wrap=True)
    _devices(console, [*((e.node.name, e.devices or ()) for e in found), ("(several)", remote)])


def holds(found: list[HoldView], windows: Sequence[WindowView] = ()) -> None:
    console = _console()
    if not (found or windows):
        console.print("There are no holds.")
        return
    table = _table("NODE", "HOLD", "ROOM", "WHY, AND UNTIL WHEN")
    for held in found:
        why = [_purpose(held), words.until(held)]
        if held.awaits:
            why.append(f"awaits {some([each.pod.path for each in held.awaits], 3)}")
        holder = words.name_of(held.holder)
        table.add_row(
            _text(held.node),
            _lines([_text(holder, "bold"), _text(held.kind, "magenta")]),
            _lines(map(_text, device_words.room(held))),
            _lines(map(_text, why)),
        )
    for window, names in windows:
        why = [f"starts {moment(window.starts)}", f"ends {moment(window.ends)}"]
        table.add_row(
            _text(some(names, 2) or "none"),
            _lines([_text(window.name, "bold"), _text("maintenance", "magenta")]),
            _text(f"all of {counted(len(names), 'node')}"),
            _lines(map(_text, why + ["evicts what is left"] * window.evicts)),
        )
    _print(console, table)


def queues(found: list[QueueView]) -> None:
    console, has_flavors = _console(), any(each.status.flavors for each in found)
    has_bookings = any(each.booked for each in found)
    numbers = ("USED", "HELD", "WAITING", "SHARE", "DESERVED", "LIMIT", *["BOOKED"] * has_bookings)
    table = _table("QUEUE", *["FLAVOR"] * has_flavors, "RESOURCE", *numbers)
    for column in table.columns[-len(numbers) :]:
        column.justify, column.no_wrap = "right", True
    notes = []
    for queue, path, status, served_by, booked in found:
        indent = "  " * (len(path) - 1)
        titles = [_text(indent + queue.name, "bold")]
        titles += [_text(f"{indent}(weight {queue.weight})", "dim")] * (queue.weight != 1)
        titles += [_text(f"{indent}(closed)", "red")] * queue.closed
        parts = [("(all)", Quota(queue.deserved, queue.limit), status.amounts)]
        parts += [(name, queue.quota_in(name), each) for name, each in status.flavors.items()]
        ahead = [booked.get(name, NOTHING) for name in ("", *status.flavors)]
        rows = [
            [*[_text("" if index else flavor)] * has_flavors, *cells[: len(numbers) + 1]]
            for (flavor, quota, each), later in zip(parts, ahead, strict=True)
            for index, cells in enumerate(_quota_rows(quota, each, later, served_by))
        ]
        for title, cells in zip_longest(titles, rows):
            table.add_row(title, *cells or ())
        if status.problem:
            notes.append(_text(f"Queue {queue.name} is not usable: {status.problem}.", "red"))
        if status.warning:
            notes.append(_text(f"Queue {queue.name}: {status.warning}", "yellow"))
    _print(console, table)
    for note in notes:
        _print(console, note)


def usage(found: UsageReport) -> None:
    console, period = _console(), f"from {timestamp(found.since)} to {timestamp(found.until)}"
    if not found.items:
        console.print(f"No usage is stored {period}.")
        return
    names = sorted({name for each in found.items for name in each.hours})
    headers = (printable(name).replace(DEVICE_CLASS, "class/\n") for name in names)
    table = _table("QUEUE", "FLAVOR", *headers)
    for column in table.columns[2:]:
        column.justify, column.no_wrap = "right", True
    for queue, flavor, hours in found.items:
        cells = (hours_text(name, hours.get(name, 0), ",.2f") for name in names)
        table.add_row(_text(queue, "bold"), _text(flavor), *map(_text, cells))
    console.print(f"Resource-hours {period}")
    _print(console, table)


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
            text = _text(f"{start:{len(left)}}{line}".rstrip(), "" if number else "bold")
            console.print(text, soft_wrap=True)


def _quota_rows(
    quota: Quota, status: QueueAmounts, booked: Resources, served_by: Mapping[str, str]
) -> Iterator[list[Text]]:
    names = {name for each in (*status, *quota, booked) for name in each}
    # Of a class's two names, one that has no quota is left out if it has the other's figures.
    for name in sorted(names & served_by.keys()):
        if (other := DEVICE_CLASS + served_by[name]) == name or other not in names:
            continue
        if all(each.get(name) == each.get(other) for each in status[:3]):
            spare = [e for e in (other, name) if not any(e in stated for stated in quota)]
            names.difference_update(spare[:1])
    for name in sorted(names):
        cells = [_text(amount(name, each.get(name, 0))) for each in status]
        if status.allocated.get(name, 0) > status.share.get(name, 0):
            cells[0].stylize("red")
        stated = (amount(name, each[name]) if name in each else "-" for each in quota)
        later = amount(name, booked.get(name, 0))
        yield [_text(words.resource(name)), *cells, *map(_text, stated), _text(later)]


def _console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = max(console.width, _PIPED_WIDTH)
    return console


def _print(console: Console, what: Table | Padding | Text) -> None:
    """Print without trailing padding, which would wrap when the window is made narrower."""
    for segments in console.render_lines(what, pad=False):
        line = Text.assemble(*((each.text, each.style or "") for each in segments))
        line.rstrip()
        console.print(line, soft_wrap=True)


def _text(value: str, style: str = "") -> Text:
    cut = value if len(value) <= _LONGEST_TEXT else value[:_LONGEST_TEXT] + "..."
    return Text.assemble((printable(cut), style))


def _lines(texts: Iterable[Text]) -> Text:
    return Text("\n").join(texts)


def _table(*headers: str) -> Table:
    table = Table(box=None, pad_edge=False, padding=(0, 2, 0, 0))
    for header in headers:
        table.add_column(header, overflow="fold")
    return table


def _grouped(answer: Answer) -> Iterator[tuple[str, list[Explanation]]]:
    """Group consecutive pods of one workload or gang that have the same result."""

    def likeness(item: tuple[str, Explanation]) -> tuple[str, object]:
        document, found = item
        if document.startswith("Pod ") and found.task.gang:
            document = f"Gang {found.task.gang.name}"
        message = found.message.replace(f" on {found.node}", "", 1)
        asks = found.task.stated_requests, found.requests
        return document, (found.verdict, found.reason, message, asks)

    for (document, _), items in groupby(answer.items, likeness):
        yield document, [found for _, found in items]


def _subject(document: str, alike: list[Explanation]) -> str:
    task = alike[0].task
    if document in ("", f"{words.kind_of(task)} {task.name}"):
        return words.title(task)
    each = "each of " * (len(alike) > 1)
    noun = "pod" if isinstance(task, Pod) else "Reservation"
    return f"{document}: {each}{counted(len(alike), noun)}"


def _adds_to_verdict(found: Explanation) -> bool:
    return bool(found.reason) and found.verdict is Verdict.WAITING


def _evidence(alike: list[Explanation]) -> Iterator[tuple[str, list[str]]]:
    found, task = alike[0], alike[0].task
    queue = f", queue {found.queue}" if found.queue else ""
    priority = f"; priority {task.priority}" if isinstance(task, Pod) else ""
    yield "Asks for", [f"{amounts(task.stated_requests)}{priority}{queue}"]
    yield "Requests", [line for each in found.requests for line in device_words.request(each)]
    yield (
        "Missing",
        [f"ResourceClaimTemplate {task.namespace}/{e}" for e in found.missing_templates],
    )
    yield "Devices", device_words.given(alike)
    if found.gang:
        yield "Gang", [_gang_progress(found.gang)]
    if found.verdict is Verdict.PIPELINED and found.nodes is not None:
        yield "Expected start", [moment(found.start)]
    yield (
        "Awaits",
        [
            f"{each.pod.path} on {each.pod.node}, {words.ACTIVITIES[each.activity]}"
            + (", end unknown" if each.until == NEVER else f", until {moment(each.until)}")
            for each in found.awaits
        ],
    )
    yield (
        "Moves",
        [
            f"{each.pod.namespace}/{each.pod.name}"
            + (
                f" from {each.origin} to {each.node or 'any node'}"
                if each.until
                else ", moved already"
            )
            for each in found.moves
        ],
    )
    of = counted(found.nodes or 0, "node")
    yield "Blocked on", [f"{count} of {of}: {reason}" for reason, count in found.blockers]
    yield "Nearest", [f"{e.node} is short of {device_words.shortage(e)}" for e in found.misses]
    yield "Taken", device_words.taken(found.misses)
    yield (
        "In the way",
        [
            f"{words.title(held.holder)} holds {', '.join(device_words.room(held))} "
            f"on {held.node}: {_purpose(held)}; {words.until(held)}"
            for held in found.in_the_way
        ],
    )
    if limit := found.limit:
        used, most, asked = (
            amount(limit.resource, each) for each in (limit.used, limit.limit, limit.requested)
        )
        uses = f"{limit.queue} uses {used} of {most} {limit.resource}{limit.scope.suffix}"
        yield "Queue limit", [f"{uses}, and this asks for {asked}"]
    if task.schedulable and task.condition and task.condition.message != found.message:
        yield "Last recorded", [f"{task.condition.reason}: {task.condition.message}"]


def _gang_progress(gang: GangProgress) -> str:
    needs = "" if gang.minimum is None else f" needs {gang.minimum}"
    text = f"{gang.name}{needs}: {gang.started} started, {gang.waiting} waiting"
    return text if gang.fitting is None else f"{text}, room found for {gang.fitting}"


def _purpose(held: HoldView) -> str:
    owners = some([words.owner(each) for each in held.owners], 3)
    return words.HOLD_CAUSES[held.why] + (f", for {owners}" if owners else "")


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
