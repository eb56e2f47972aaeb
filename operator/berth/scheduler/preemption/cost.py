"""What evictions cost. Victims on a node, nodes and whole plans are all compared by it."""

from collections.abc import Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from berth.ledger.index.preemptible import VictimClass
from berth.scheduler.preemption.reclaim import Ground


class Severity(IntEnum):
    """What kind of victim it is, from the least costly to the most."""

    PROMISED = auto()
    ASSUMED = auto()
    """It waits to be bound, so it only loses its hold."""
    OVERSTAYED = auto()
    """Its time is up: that of its loan from the job, or its queue's maxRuntime."""
    MARKED = auto()
    """It was chosen for this job before a restart."""
    RUNNING = auto()


class VictimCost(NamedTuple):
    severity: Severity
    protected_until: float
    """The end of its minimum run time, or 0."""
    ground: Ground
    priority: int
    breaks_job: bool
    """False for a member, or a sub-group, that its gang can do without."""
    lost_work: float
    """Its dominant share of the cluster, times the seconds since its start or checkpoint."""
    pods: int
    negated_start: float

    @property
    def harm(self) -> tuple[float, ...]:
        return self[:5]


def of_all(costs: Sequence[VictimCost]) -> VictimCost:
    """For pods that go together."""
    return max(costs)._replace(lost_work=sum(each.lost_work for each in costs), pods=len(costs))


class TotalCost(NamedTuple):
    """The cost of a choice of victims, for one node or for a whole plan. The least is taken."""

    budget_violations: int
    worst: tuple[float, ...]
    """The harm of the costliest victim."""
    lost_work: tuple[tuple[int, float], ...]
    """By priority, from the highest down."""
    priority_sum: int
    groups: int
    spread: tuple[int, ...]
    """The domains of a preferred level that the plan uses, and those of each level above it."""
    negated_start: float

    @property
    def harm(self) -> tuple[int, tuple[float, ...]]:
        """The part that a search goes on to make as small as it can be."""
        return self.budget_violations, self.worst

    def with_lost_work_last(self) -> tuple[object, ...]:
        """For choosing among preferred domains, or a second's work would outweigh a preference."""
        return self._replace(lost_work=(), negated_start=0), self.lost_work, self.negated_start

    @classmethod
    def of(cls, victims: Sequence[VictimCost], violations: int) -> "TotalCost":
        costs = [each for each in victims if each.severity is Severity.RUNNING]
        lost: dict[int, float] = {}
        for each in costs:
            lost[each.priority] = lost.get(each.priority, 0) + each.lost_work
        return cls(
            violations,
            max(costs).harm if costs else (),
            # Equal sums must compare equal, in whatever order they were added up.
            tuple((key, float(f"{lost[key]:.9g}")) for key in sorted(lost)[::-1] if lost[key]),
            sum((each.priority + 2**31) * each.pods for each in costs),
            len(victims),
            (),
            max((each.negated_start for each in costs), default=0),
        )


def could_do_less_harm(victims: VictimClass, ground: Ground, cost: TotalCost) -> bool:
    """Whether a plan that takes one of this class might do less harm than this."""
    least = Severity.RUNNING, 0, ground, victims.priority, not victims.in_gang
    return (
        bool(cost.budget_violations)
        or not victims.bound
        or victims.is_overdue
        or least < cost.worst
    )
