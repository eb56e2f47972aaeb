"""The text output of `queues`."""

from collections.abc import Iterator, Mapping
from itertools import zip_longest

from rich.text import Text

from berth.cli import words
from berth.cli.terminal import new_console, new_table, plain, show, show_columns
from berth.cli.words import amount
from berth.explain.cluster import QueueView
from berth.explain.quota import Loan, QueueDetail
from berth.model.queues import QueueAmounts, Quota
from berth.model.resources import (
    DEVICE_CLASS,
    NOTHING,
    Resources,
)


def queues(found: list[QueueView]) -> None:
    console, has_flavors = new_console(), any(each.status.flavors for each in found)
    has_bookings = any(each.booked for each in found)
    numbers = ("USED", "HELD", "WAITING", "SHARE", "DESERVED", "LIMIT", *["BOOKED"] * has_bookings)
    table = new_table("QUEUE", *["FLAVOR"] * has_flavors, "RESOURCE", *numbers)
    for column in table.columns[-len(numbers) :]:
        column.justify, column.no_wrap = "right", True
    notes = []
    for queue, path, status, served_by, booked in found:
        indent = "  " * (len(path) - 1)
        titles = [plain(indent + queue.name, "bold")]
        titles += [plain(f"{indent}(weight {queue.weight})", "dim")] * (queue.weight != 1)
        titles += [plain(f"{indent}(closed)", "red")] * queue.closed
        parts = [("(all)", Quota(queue.deserved, queue.limit), status.amounts)]
        parts += [(name, queue.quota_in(name), each) for name, each in status.flavors.items()]
        ahead = [booked.get(name, NOTHING) for name in ("", *status.flavors)]
        rows = [
            [*[plain("" if index else flavor)] * has_flavors, *cells[: len(numbers) + 1]]
            for (flavor, quota, each), later in zip(parts, ahead, strict=True)
            for index, cells in enumerate(_quota_rows(quota, each, later, served_by))
        ]
        for title, cells in zip_longest(titles, rows):
            table.add_row(title, *cells or ())
        if status.problem:
            notes.append(plain(f"Queue {queue.name} is not usable: {status.problem}.", "red"))
        if status.warning:
            notes.append(plain(f"Queue {queue.name}: {status.warning}", "yellow"))
    show(console, table)
    for note in notes:
        show(console, note)


def queue_detail(found: QueueDetail) -> None:
    queues(found.tree)
    console, name = new_console(), found.tree[0].queue.name
    console.print()
    where = f" in namespace {found.namespace}" if found.namespace else ""
    if found.users:
        console.print(plain(f"Used{where} by"))
        rows = [
            [
                e.namespace or "-",
                f"{e.kind.lower()}/{e.name}",
                e.queue,
                words.size(e.amounts),
            ]
            for e in found.users
        ]
        show_columns(console, [["NAMESPACE", "NAME", "QUEUE", "USES"], *rows])
    else:
        console.print(plain(f"Nothing{where} runs in it."))
    console.print()
    for line in (
        map(_loan, found.loans) if found.loans else ["deserves nothing, so it lends nothing"]
    ):
        show(console, plain(f"Queue {name} {line}."))


def _loan(loan: Loan) -> str:
    flavor, resource, deserved, used, borrowers = loan
    what = words.resource(resource) + (f" of flavor {flavor}" if flavor else "")
    text = (
        f"uses {amount(resource, used)} of the {amount(resource, deserved)} {what} that it deserves"
    )
    if used > deserved:
        return f"{text}, and so borrows {amount(resource, used - deserved)}"
    if borrowers:
        names = [f"{name} ({amount(resource, extra)})" for name, extra in borrowers]
        return f"{text}. Borrowing now: {words.some(names)}"
    return text if used == deserved else f"{text}. Nobody borrows the rest"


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
        cells = [plain(amount(name, each.get(name, 0))) for each in status]
        if status.allocated.get(name, 0) > status.share.get(name, 0):
            cells[0].stylize("red")
        stated = (amount(name, each[name]) if name in each else "-" for each in quota)
        later = amount(name, booked.get(name, 0))
        yield [plain(words.resource(name)), *cells, *map(plain, stated), plain(later)]
