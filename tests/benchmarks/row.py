"""What a row of the benchmark is: something to measure, who is measured, and what must hold."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from tests.benchmarks.bench import Bench

BERTH = "berth"
KUBE = "kube-scheduler"
KUBE_PACKING = "kube-scheduler/MostAllocated"

Figures = dict[str, float]
"""The result of one run. Each key is the figure's label, with its unit."""


class RunError(Exception):
    """A run stalled or gave a wrong answer, so it has no figures."""


@dataclass(frozen=True)
class Target:
    """A bound on Berth's median of `figure`, or on its ratio to the median of `versus`.

    `versus` is measured in the same row, unless `in_row` names another. `allowance` is taken off
    Berth's median first.
    """

    figure: str
    relation: Literal[">=", "<=", "<"]
    bound: float
    versus: str | None = None
    in_row: str | None = None
    allowance: float = 0


@dataclass(frozen=True)
class Row:
    """`measure(bench, subject)` makes one run. It need not open a cluster: it may work in-process.

    `lacks(bench)` names what is missing, if the row cannot run.
    """

    name: str
    measure: Callable[["Bench", str], Awaitable[Figures]]
    targets: tuple[Target, ...]
    subjects: tuple[str, ...] = (BERTH, KUBE)
    runs: int = 1
    lacks: Callable[["Bench"], str | None] = lambda _: None

    @property
    def title(self) -> str:
        return self.measure.__doc__.splitlines()[0].rstrip(".")
