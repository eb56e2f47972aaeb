"""One HTML page with every table and timeline. It has no script, and fetches nothing."""

from collections.abc import Sequence
from html import escape

from berth.replay import summary, timeline
from berth.replay.comparison import Comparison

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Berth replay</title>
<style>
body { font: 15px/1.4 system-ui, sans-serif; color: #222; background: #fff;
       max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .6rem; border-bottom: 1px solid #ddd; text-align: right }
th[scope=row] { text-align: left; font-weight: normal }
h2 { margin-top: 2.5rem }
small { color: #555 }
</style>
<h1>Berth replay</h1>
"""


def page(comparisons: Sequence[Comparison]) -> str:
    parts = [_summary(comparisons)] if len(comparisons) > 1 else []
    return f"{_HEAD}{''.join([*parts, *map(_section, comparisons)])}</html>\n"


def of_table(title: str, caption: str, table: list[list[str]]) -> str:
    """A page with no timeline."""
    return f"{_HEAD}<h2>{escape(title)}</h2>\n<p>{escape(caption)}</p>\n{_table(table)}</html>\n"


def _summary(comparisons: Sequence[Comparison]) -> str:
    return (
        f"<h2>{summary.title(comparisons)}</h2>\n{_table(summary.table(comparisons))}"
        f"<p><small>{escape(' '.join(summary.LEGEND))}</small></p>\n"
    )


def _section(comparison: Comparison) -> str:
    warnings = "".join(f"<p><b>Warning:</b> {escape(each)}</p>\n" for each in comparison.warnings)
    return (
        f"<h2>{escape(comparison.workload.name)}</h2>\n<p>{escape(comparison.caption())}</p>\n"
        f"{warnings}{_table(comparison.table())}"
        f"<p><small>{escape(' '.join(comparison.legend()))} "
        "Below, each large job has a bar, with its wait beside it.</small></p>\n"
        f"{timeline.svg(comparison)}\n"
    )


def _table(table: list[list[str]]) -> str:
    headings, *rows = ([escape(cell) for cell in row] for row in table)
    head = "".join(f'<th scope="col">{cell}</th>' for cell in headings)
    body = "".join(
        f'<tr><th scope="row">{label}</th>{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>\n'
        for label, *cells in rows
    )
    return f"<table>\n<tr>{head}</tr>\n{body}</table>\n"
