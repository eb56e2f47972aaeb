"""Shows the results: as tables for people, and as JSON for programs."""

from dataclasses import asdict

from rich import box
from rich.table import Table

from berth.kube.client.api import Json
from tests.benchmarks.results import Results, Series, judge
from tests.benchmarks.row import Row, Target

STYLES = {"met": "green", "MISSED": "red", "FAILED": "bold red"}


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.2f}"


def figures_table(results: Results, row: Row) -> Table:
    """Each cell is a median, with the lowest and highest run."""
    columns = {subject: series for (name, subject), series in results.items() if name == row.name}
    figures = dict.fromkeys(key for each in columns.values() for run in each.runs for key in run)
    runs = max(len(series.runs) for series in columns.values())
    table = Table(f"{row.name}, runs: {runs}", *columns, box=box.SIMPLE_HEAD)
    for figure in figures:
        table.add_row(figure, *(_cell(series, figure) for series in columns.values()))
    return table


def targets_table(results: Results, rows: list[Row]) -> Table:
    table = Table("row", "figure", "target", "reached", "", box=box.SIMPLE_HEAD)
    for row in rows:
        for target in row.targets:
            reached, verdict = judge(results, row, target)
            shown = "" if reached is None else number(reached) + (" x" if target.versus else "")
            cells = (row.name, target.figure, _wording(target), shown, verdict)
            table.add_row(*cells, style=STYLES.get(verdict))
    return table


def as_json(results: Results, rows: list[Row]) -> Json:
    def judged(row: Row, target: Target) -> Json:
        reached, verdict = judge(results, row, target)
        return {"row": row.name, **asdict(target), "reached": reached, "verdict": verdict}

    return {
        "series": [
            {"row": name, "subject": subject, **asdict(series)}
            for (name, subject), series in results.items()
        ],
        "targets": [judged(row, target) for row in rows for target in row.targets],
    }


def _cell(series: Series, figure: str) -> str:
    if not (values := series.values(figure)):
        return "failed" if series.failure else ""
    spread = f" ({number(min(values))} to {number(max(values))})" if len(values) > 1 else ""
    return number(series.median(figure)) + spread


def _wording(target: Target) -> str:
    versus = f" x {target.in_row or target.versus}" if target.versus else ""
    return f"{target.relation} {target.bound:g}{versus}" + (
        f" + {target.allowance:g}" if target.allowance else ""
    )
