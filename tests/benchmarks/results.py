"""The figures of all runs, their statistics, and whether they meet the targets."""

import math
import operator
import statistics
from dataclasses import dataclass, field

from tests.benchmarks.row import BERTH, Figures, Row, Target

RELATIONS = {">=": operator.ge, "<=": operator.le, "<": operator.lt}


def percentile(values: list[float], percent: int) -> float:
    """By nearest rank, so it is always a value that was seen."""
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


@dataclass
class Series:
    """The runs of one subject in one row. One failure voids them all."""

    runs: list[Figures] = field(default_factory=list)
    failure: str | None = None

    def values(self, figure: str) -> list[float]:
        return [] if self.failure else [run[figure] for run in self.runs if figure in run]

    def median(self, figure: str) -> float | None:
        values = self.values(figure)
        return statistics.median(values) if values else None


Results = dict[tuple[str, str], Series]
"""By the row's name and the subject."""


def baseline(row: Row, target: Target) -> tuple[str, str] | None:
    return (target.in_row or row.name, target.versus) if target.versus else None


def judge(results: Results, row: Row, target: Target) -> tuple[float | None, str]:
    """What Berth reached, in the target's terms, and the verdict in a word or two."""
    keys = filter(None, [(row.name, BERTH), baseline(row, target)])
    series = [results.get(key, Series()) for key in keys]
    if any(each.failure for each in series):
        return None, "FAILED"
    medians = [each.median(target.figure) for each in series]
    if None in medians:
        return None, "not measured"
    reached = (medians[0] - target.allowance) / (medians[1] if target.versus else 1)
    return reached, "met" if RELATIONS[target.relation](reached, target.bound) else "MISSED"
