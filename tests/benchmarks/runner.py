"""Decides which runs the chosen rows need, and makes them."""

from collections.abc import Callable

from berth.kube.api import ApiError
from berth.sandbox.errors import SandboxError
from tests.benchmarks import core, footprint, gangs, latency, packing, throughput
from tests.benchmarks.bench import Bench
from tests.benchmarks.report import number
from tests.benchmarks.results import Results, Series, baseline
from tests.benchmarks.row import Row, RunError

ROWS = {
    row.name: row
    for row in (*throughput.ROWS, latency.ROW, footprint.ROW, packing.ROW, core.ROW, gangs.ROW)
}


def plan(rows: list[Row], only: str | None) -> Results:
    """An empty series for each subject of each row, and for what their targets compare with."""
    keys = []
    for row in rows:
        own = [(row.name, each) for each in row.subjects if each.startswith(only or "")]
        if own:
            keys += [baseline(row, target) for target in row.targets if target.in_row] + own
    return {key: Series() for key in keys if key[1].startswith(only or "")}


async def run(bench: Bench, results: Results, runs: int | None, say: Callable[[str], None]) -> None:
    """Fill in `results`. A row's subjects take turns, so that a machine's drift hits them alike."""
    for name in dict.fromkeys(name for name, _ in results):
        row = ROWS[name]
        say(f"{name}: {row.title}")
        turns = runs or row.runs
        for turn in range(1, turns + 1):
            for subject in row.subjects:
                series = results.get((name, subject))
                if series and not series.failure:
                    outcome = await _run_once(bench, row, subject, series)
                    say(f"  {subject}, run {turn} of {turns}: {outcome}")


async def _run_once(bench: Bench, row: Row, subject: str, series: Series) -> str:
    try:
        figures = await row.measure(bench, subject)
    except (RunError, SandboxError, ApiError) as error:
        series.failure = str(error)
        return f"FAILED: {error}"
    series.runs.append(figures)
    return "; ".join(f"{each.figure}: {number(figures[each.figure])}" for each in row.targets)
