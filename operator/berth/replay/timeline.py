"""The timeline, as SVG: for each policy, how full the cluster was and how large jobs fared."""

from collections.abc import Callable, Iterable, Iterator
from html import escape

import numpy as np
from numpy.typing import NDArray

from berth.model.resources import MILLI, is_extended
from berth.replay.cluster import Run
from berth.replay.comparison import Comparison, span, wait
from berth.replay.workload import Job

_WIDTH, _LEFT, _PLOT = 900, 130, 720
_COLUMNS = 180
_AREA, _LANE, _MOST_LANES = 64, 12, 8
_TICKS = (1, 10, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 12 * 3600, 86400, 5 * 86400)
_OTHER, _BACKFILLED, _LARGE = "#b9cfe4", "#2a9d8f", "#1f4e8c"
_WAITING, _HELD, _EVICTED = "#c8c8c8", "#f0a030", "#c0392b"
_LEGEND = {
    "other jobs": _OTHER,
    "backfilled": _BACKFILLED,
    "largest jobs": _LARGE,
    "waiting": _WAITING,
    "room held": _HELD,
    "evicted": _EVICTED,
}


def svg(comparison: Comparison) -> str:
    first = comparison.window[0]
    length = max(comparison.last_end - first, 1)
    edges = np.linspace(first, first + length, _COLUMNS + 1)
    large = _largest(comparison)

    def x(time: float) -> float:
        return _LEFT + _PLOT * max(time - first, 0) / length

    parts, top = list(_legend()), 50
    for outcome in comparison.outcomes:
        parts.append(_text(8, top, outcome.name, 'font-weight="bold" font-size="13"'))
        parts += _areas(comparison, outcome.runs, large, edges, top + 8)
        top += _AREA + 14
        for job in large:
            parts += _lane(job, [run for run in outcome.runs if _is(run, job)], x, top)
            top += _LANE
        top += 22
    step = next((each for each in _TICKS if length / each <= 10), 86400 * (length // 864000 + 1))
    for offset in np.arange(0, length, step).tolist():
        at = x(first + offset)
        parts.append(f'<path d="M{at:.0f} 56V{top - 18}" stroke="#000" opacity=".12"/>')
        parts.append(_text(at, top - 6, span(offset).replace(".0", ""), 'text-anchor="middle"'))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {top + 4}" role="img" '
        f'font-family="sans-serif" font-size="10" fill="#222">'
        f"<title>Timeline of {escape(comparison.workload.name)}</title>"
        f"{_box(0, 0, _WIDTH, top + 4, '#fff')}{''.join(parts)}</svg>"
    )


def _is(run: Run, job: Job) -> bool:
    """Whether the run is of this job. Not by equality: stated run times differ by policy."""
    return (run.job.name, run.job.submitted) == (job.name, job.submitted)


def _largest(comparison: Comparison) -> list[Job]:
    """Of the jobs over half the size of the largest, those that waited longest anywhere."""
    resource = comparison.workload.resource
    most = max(job.size(resource) for job in comparison.workload.jobs)
    runs = (run for outcome in comparison.outcomes for run in outcome.runs)
    large = sorted((run for run in runs if 2 * run.job.size(resource) > most), key=wait)
    jobs = {(run.job.name, run.job.submitted): run.job for run in reversed(large)}
    return sorted(list(jobs.values())[:_MOST_LANES], key=lambda job: job.submitted)


def _legend() -> Iterator[str]:
    for index, (label, colour) in enumerate(_LEGEND.items()):
        yield _box(_LEFT + 110 * index, 12, 12, 12, colour)
        yield _text(_LEFT + 110 * index + 17, 22, label, 'font-size="12"')


def _areas(
    comparison: Comparison, runs: list[Run], large: list[Job], edges: NDArray[np.float64], top: int
) -> Iterator[str]:
    """Each layer is drawn over the one that includes it."""
    resource = comparison.workload.resource
    one = MILLI if is_extended(resource) else 1
    capacity = comparison.workload.capacity(resource) / one
    largest = {run for run in runs if any(_is(run, job) for job in large)}
    layers: dict[str, Iterable[Run]] = {
        _OTHER: runs,
        _BACKFILLED: (run for run in runs if run.borrowed or run in largest),
        _LARGE: (run for run in runs if run in largest),
    }
    yield _box(_LEFT, top, _PLOT, _AREA, "#f4f4f4")
    yield _text(_LEFT - 6, top + 8, f"100% of {comparison.unit[0]}s", 'text-anchor="end"')
    yield _text(_LEFT - 6, top + _AREA, "0", 'text-anchor="end"')
    for colour, layer in layers.items():
        work = np.zeros(len(edges))
        for run in layer:
            work += run.size(resource) / one * (edges.clip(run.start, run.end) - run.start)
        heights = np.rint(_AREA * np.diff(work) / np.diff(edges) / capacity).astype(int)
        steps = "".join(
            f"{f'v{-rise}' if rise else ''}h{_PLOT // _COLUMNS}"
            for rise in np.diff(heights, prepend=0).tolist()
        )
        yield f'<path d="M{_LEFT} {top + _AREA}{steps}V{top + _AREA}z" fill="{colour}"/>'


def _lane(job: Job, runs: list[Run], x: Callable[[float], float], top: int) -> Iterator[str]:
    def bar(start: float, end: float, colour: str) -> str:
        return _box(x(start), top, max(x(end) - x(start), 1), _LANE - 4, colour)

    name = job.name if len(job.name) <= 20 else f"{job.name[:10]}…{job.name[-9:]}"
    yield _text(_LEFT - 6, top + 8, name, 'text-anchor="end"')
    if not runs:
        yield _text(_LEFT + _PLOT + 6, top + 8, "never")
        return
    yield bar(job.submitted, runs[-1].start, _WAITING)
    for run in runs:
        if run.held < run.start:
            yield bar(run.held, run.start, _HELD)
        yield bar(run.start, run.end, _EVICTED if run.evicted else _LARGE)
    yield _text(_LEFT + _PLOT + 6, top + 8, span(wait(runs[-1])))


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y}" {attributes}>{escape(text)}</text>'
