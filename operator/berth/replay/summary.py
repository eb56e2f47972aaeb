"""The main figures of one mix, over several seeds."""

from collections.abc import Callable, Sequence
from statistics import fmean

from berth.replay.cluster import Run
from berth.replay.comparison import Comparison

LEGEND = ("Each figure is the mean, with the least and the most in brackets.",)

_Figure = Callable[[Comparison, Sequence[Run]], float]


def title(comparisons: Sequence[Comparison]) -> str:
    return f"Over {len(comparisons)} seeds"


def table(comparisons: Sequence[Comparison]) -> list[list[str]]:
    """A row of headings, then a row for each figure."""
    first = comparisons[0]
    unit = first.unit[0]
    figures: list[tuple[str, _Figure, str]] = [
        (f"{unit} utilisation", Comparison.utilisation, ".1%"),
        ("Evictions", lambda _, runs: sum(run.evicted for run in runs), ".0f"),
        (f"{unit}-hours lost to them", Comparison.lost_hours, ".0f"),
        ("Lost, as a share of the work", Comparison.lost_share, ".2%"),
        ("Moves", Comparison.moves, ".0f"),
    ]
    if first.has_several_queues:
        figures.append(("Gap between queues", Comparison.gap, ".0f"))
    rows = [["", *(outcome.name for outcome in first.outcomes)]]
    for label, figure, form in figures:
        by_seed = ([figure(each, runs) for _, runs, _ in each.outcomes] for each in comparisons)
        rows.append([label, *(_cell(values, form) for values in zip(*by_seed, strict=True))])
    return rows


def _cell(values: Sequence[float], form: str) -> str:
    return f"{fmean(values):{form}} ({min(values):{form}}-{max(values):{form}})"
