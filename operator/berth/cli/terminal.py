"""Terminal output. Every string goes through `plain`, so none is markup or a control code."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from berth.model.text import printable

_LONGEST_TEXT = 1200
_PIPED_WIDTH = 160


def new_console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = max(console.width, _PIPED_WIDTH)
    return console


def show(console: Console, what: Table | Padding | Text) -> None:
    """Print without trailing padding, which would wrap when the window is made narrower."""
    for segments in console.render_lines(what, pad=False):
        line = Text.assemble(*((each.text, each.style or "") for each in segments))
        line.rstrip()
        console.print(line, soft_wrap=True)


def plain(value: str, style: str = "") -> Text:
    cut = value if len(value) <= _LONGEST_TEXT else value[:_LONGEST_TEXT] + "..."
    return Text.assemble((printable(cut), style))


def stacked(texts: Iterable[Text]) -> Text:
    return Text("\n").join(texts)


def new_table(*headers: str) -> Table:
    table = Table(box=None, pad_edge=False, padding=(0, 2, 0, 0))
    for header in headers:
        table.add_column(header, overflow="fold")
    return table


def show_columns(console: Console, rows: Sequence[Sequence[str]]) -> None:
    """The first row is the header. It is laid out here, since a Table is slow over thousands."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for number, row in enumerate(cells):
        line = "  ".join(map(set_cell_size, row, widths)).rstrip()
        console.print(Text(line, "" if number else "bold"), soft_wrap=True)


def show_facts(console: Console, facts: Iterable[tuple[str, list[str]]]) -> None:
    """Each label with its lines, indented below a heading."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    for label, lines in facts:
        for number, line in enumerate(lines):
            grid.add_row(plain("" if number else label), plain(line))
    if grid.row_count:
        show(console, Padding(grid, (0, 0, 0, 2)))


def at_most(lines: list[str], most: int = 8) -> list[str]:
    return [*lines[:most], f"and {len(lines) - most} more"] if len(lines) > most else lines
