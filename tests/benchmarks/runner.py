"""Decides which runs the chosen rows need, and makes them."""

from collections.abc import Callable

from berth.kube.client.api import ApiError
from berth.sandbox.errors import SandboxError
from tests.benchmarks import (
    changes,
    core,
    devices,
    fleet,
    footprint,
    forecast,
    gangs,
    intake,
    latency,
    neighbour,
    packing,
    queues,
    selectors,
    throughput,
    waiters,
)
from tests.benchmarks.bench import Bench
from tests.benchmarks.report import number
from tests.benchmarks.results import Results, Series, baseline
from tests.benchmarks.row import Row, RunError

ROWS = {
    row.name: row
    for row in (
        *throughput.ROWS,
        latency.ROW,
        neighbour.ROW,
        *intake.ROWS,
        footprint.ROW,
        packing.ROW,
        core.ROW,
        gangs.ROW,
        gangs.SEGMENTS,
        selectors.ROW,
        *devices.ROWS,
        queues.ROW,
        fleet.ROW,
        waiters.ROW,
        changes.ROW,
        forecast.ROW,
    )
}


def plan(rows: list[Row], only: str | None) -> Results:
    """An empty series for each subject of each row, and for what their targets compare with."""
    keys = []
    for row in rows:
        own = [(row.name, each) for each in row.subjects if each.startswith(only or "")]
        if own:
            keys += [baseline(row, target) for target in row.targets if target.in_row] + own
    return {key: Series() for key in keys if key[1].startswith(only or "")}


def heats(results: Results) -> list[list[tuple[str, str]]]:
    """The series in groups: those that a target compares are in the same one."""
    groups: dict[str, list[tuple[str, str]]] = {}
    for name, subject in results:
        leader = next((each.in_row for each in ROWS[name].targets if each.in_row), name)
        groups.setdefault(leader, []).append((name, subject))
    return list(groups.values())


async def run(bench: Bench, results: Results, runs: int | None, say: Callable[[str], None]) -> None:
    """Fill in `results`. A heat's series take turns, so that a machine's drift hits them alike."""
    for heat in heats(results):
        rows = {name: ROWS[name] for name, _ in heat}
        for row in rows.values():
            say(f"{row.name}: {row.title}")
        turns = runs or max(row.runs for row in rows.values())
        for turn in range(1, turns + 1):
            for name, subject in heat:
                if not (series := results[name, subject]).failure:
                    outcome = await _run_once(bench, rows[name], subject, series)
                    say(f"  {name}, {subject}, run {turn} of {turns}: {outcome}")


async def _run_once(bench: Bench, row: Row, subject: str, series: Series) -> str:
    try:
        figures = await row.measure(bench, subject)
    except (RunError, SandboxError, ApiError) as error:
        series.failure = str(error)
        return f"FAILED: {error}"
    series.runs.append(figures)
    return "; ".join(f"{each.figure}: {number(figures[each.figure])}" for each in row.targets)
