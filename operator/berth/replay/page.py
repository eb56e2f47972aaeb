"""One HTML page with every table and timeline. It has no script, and fetches nothing."""

from collections.abc import Sequence
from html import escape

from berth.model.text import printable
from berth.replay import summary, timeline
from berth.replay.comparison import RECORDED_LEGEND, RECORDED_TITLE, Comparison

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Berth replay</title>
<style>
body { font: 15px/1.4 system-ui, sans-serif; color: #222; background: #fff;
       max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
.wide { overflow-x: auto; margin: .75rem 0 }
.wide svg { display: block; min-width: 48rem }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .6rem; border-bottom: 1px solid #ddd; text-align: right;
         overflow-wrap: normal }
td { white-space: nowrap }
tr > :first-child { position: sticky; left: 0; background: #fff; padding-left: 0;
                    min-width: 8rem; overflow-wrap: anywhere }
th[scope=row] { text-align: left; font-weight: normal }
ul { padding-left: 1.2rem }
h3 { margin: 2rem 0 .25rem }
h2 { margin-top: 2.5rem }
small { color: #555 }
@media (max-width: 40rem) {
  body { margin: 1rem auto; padding: 0 .75rem }
  table { font-size: 12px }
  th, td { padding: .25rem 0 .25rem .4rem; white-space: normal }
  tr > :first-child { min-width: 6rem }
}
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
        f"{_small(' '.join(summary.LEGEND))}"
    )


def _section(comparison: Comparison) -> str:
    warnings = "".join(f"<p><b>Warning:</b> {escape(each)}</p>\n" for each in comparison.warnings)
    parts = [
        f"<h2>{escape(comparison.workload.name)}</h2>\n<p>{escape(comparison.caption())}</p>\n",
        _list(comparison.workload.notes),
    ]
    if omissions := comparison.omissions():
        parts.append(f"<p><b>{escape(omissions[0])}</b></p>\n{_list(omissions[1:])}")
    parts += warnings, _table(comparison.table()), _small(" ".join(comparison.legend()))
    if recorded := comparison.recorded_waits():
        parts += f"<h3>{RECORDED_TITLE}</h3>\n", _small(RECORDED_LEGEND), _table(recorded)
    parts += (
        f"<h3>{comparison.unit[0]}-hours by team and model</h3>\n",
        _small("A team is a queue. These are over the whole replay, and include lost work."),
        _table(comparison.hours_by_model()),
        "<h3>Timeline</h3>\n",
        _small("Each large job has a bar, with its wait at the right edge."),
        f'<div class="wide">{timeline.svg(comparison)}</div>\n',
    )
    return "".join(parts)


def _small(text: str) -> str:
    return f"<p><small>{escape(text)}</small></p>\n"


def _list(lines: Sequence[str]) -> str:
    items = "".join(f"<li>{escape(printable(line))}</li>" for line in lines)
    return f"<ul>{items}</ul>\n" if items else ""


def _table(table: list[list[str]]) -> str:
    headings, *rows = ([escape(cell) for cell in row] for row in table)
    head = "".join(f'<th scope="col">{cell}</th>' for cell in headings)
    body = "".join(
        f'<tr><th scope="row">{label}</th>{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>\n'
        for label, *cells in rows
    )
    return f'<div class="wide"><table>\n<tr>{head}</tr>\n{body}</table></div>\n'
