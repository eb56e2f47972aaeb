"""The policies that one workload is replayed under, and the table that sets them side by side."""

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean, median
from typing import NamedTuple

from berth.model.resources import CPU, MILLI
from berth.model.settings import Settings
from berth.model.tasks import DEFAULT_QUEUE
from berth.replay.simulation import Run
from berth.replay.workload import Job, Workload


class Policy(NamedTuple):
    name: str
    settings: Settings
    in_order: bool = False
    overstate: float = 1
    moves: bool = False

    def told(self, workload: Workload, seed: int) -> Workload:
        """The workload as the scheduler is to see it."""
        return (workload.movable() if self.moves else workload).overstated(self.overstate, seed)


class Outcome(NamedTuple):
    name: str
    runs: list[Run]


class Comparison(NamedTuple):
    workload: Workload
    misfits: Sequence[Job]
    outcomes: Sequence[Outcome]
    warnings: Sequence[str] = ()

    @property
    def unit(self) -> tuple[str, int]:
        """The display unit of sizes: its name, and its amount in the resource's own units."""
        return "CPU" if self.workload.resource == CPU else "GPU", MILLI

    @property
    def window(self) -> tuple[float, float]:
        """The measured period: from the first job's arrival to the last, if they differ.

        The time after that depends more on the last job than on the policy.
        """
        times = [job.submitted for job in self.workload.jobs]
        if min(times) < max(times):
            return min(times), max(times)
        return times[0], max(self.last_end, times[0] + 1)

    @property
    def last_end(self) -> float:
        return max(run.end for outcome in self.outcomes for run in outcome.runs)

    @property
    def has_several_queues(self) -> bool:
        return len({job.queue or DEFAULT_QUEUE for job in self.workload.jobs}) > 1

    def legend(self) -> list[str]:
        """The sentences to put below the table."""
        lines = [
            "Waits are mean / longest, with the number of jobs in brackets.",
            "A move counts as an eviction. The work is what the jobs need if each runs once.",
        ]
        if self.has_several_queues:
            lines += [
                "A queue's hours are over the same time as utilisation, of all that it asked for.",
                "The gap is the most hours that a queue got, less the fewest.",
            ]
        return lines

    def caption(self) -> str:
        workload, (unit, one), (first, last) = self.workload, self.unit, self.window
        text = (
            f"Nodes: {len(workload.nodes)}. {unit}s: {workload.capacity(workload.resource) // one}."
            f" Jobs: {len(workload.jobs)}. Utilisation is over the first {span(last - first)}."
        )
        if self.misfits:
            names = ", ".join(job.name for job in self.misfits[:3])
            text += (
                f" Left out, as no empty cluster or queue has room: {len(self.misfits)}, "
                f"such as {names}."
            )
        return text

    def table(self) -> list[list[str]]:
        """A row of headings, then a row for each figure."""
        columns = [dict(self._figures(outcome.runs)) for outcome in self.outcomes]
        rows = ([label, *(column[label] for column in columns)] for label in columns[0])
        return [["", *(outcome.name for outcome in self.outcomes)], *rows]

    def utilisation(self, runs: Sequence[Run]) -> float:
        (first, last), resource = self.window, self.workload.resource
        return self._allocated(runs) / (self.workload.capacity(resource) * (last - first))

    def lost_hours(self, runs: Sequence[Run]) -> float:
        resource, lost = self.workload.resource, (run for run in runs if run.is_lost)
        return self._hours(sum(run.job.size(resource) * (run.end - run.start) for run in lost))

    def lost_share(self, runs: Sequence[Run]) -> float:
        """The hours lost, as a part of those that the jobs need."""
        resource = self.workload.resource
        work = self._hours(sum(job.size(resource) * job.duration for job in self.workload.jobs))
        return self.lost_hours(runs) / work if work else 0

    def moves(self, runs: Sequence[Run]) -> int:
        return sum(bool(run.moved_to) for run in runs)

    def hours_by_queue(self, runs: Sequence[Run]) -> dict[str, float]:
        """What each queue was allocated in the measured period, lost work included."""
        return {name: self._hours(self._allocated(each)) for name, each in _by_queue(runs).items()}

    def gap(self, runs: Sequence[Run]) -> float:
        """The hours of the queue that got most, less those of the queue that got least."""
        hours = self.hours_by_queue(runs).values()
        return max(hours) - min(hours)

    def _allocated(self, runs: Sequence[Run]) -> float:
        last, resource = self.window[1], self.workload.resource
        return sum(run.job.size(resource) * max(min(run.end, last) - run.start, 0) for run in runs)

    def _hours(self, amount_seconds: float) -> float:
        return amount_seconds / self.unit[1] / 3600

    def _figures(self, runs: Sequence[Run]) -> Iterator[tuple[str, str]]:
        (unit, one), resource = self.unit, self.workload.resource
        done, lost = [run for run in runs if not run.evicted], [run for run in runs if run.evicted]
        yield f"{unit} utilisation", f"{self.utilisation(runs):.1%}"
        if gangs := [wait(run) for run in done if len(run.job.members) > 1]:
            yield "Longest gang wait", span(max(gangs))
        yield "Backfilled", str(sum(run.borrowed for run in runs))
        yield "Evictions", str(len(lost))
        yield f"{unit}-hours lost to them", f"{self.lost_hours(runs):.1f}"
        yield "Lost, as a share of the work", f"{self.lost_share(runs):.2%}"
        yield "Moves", str(self.moves(runs))
        if self.has_several_queues:
            hours = self.hours_by_queue(runs)
            for name, group in _by_queue(done).items():
                asked = self._hours(sum(run.job.size(resource) * run.job.duration for run in group))
                yield f"{unit}-hours, queue {name} (of {asked:.1f})", f"{hours[name]:.1f}"
            yield "Gap between queues", f"{self.gap(runs):.1f}"
        groups = {k: list(map(wait, group)) for k, group in _groups(done, resource, unit, one)}
        for label, waits in groups.items():
            yield f"Wait, {label} ({len(waits)})", f"{span(fmean(waits))} / {span(max(waits))}"
        for label, waits in groups.items():
            yield f"Median wait, {label}", span(median(waits))


def policies(
    configs: Mapping[str, Settings], *, baselines: bool, overstate: float, moves: bool = False
) -> list[Policy]:
    """The baselines are the first configuration with its holds against starvation turned off."""
    found = []
    if baselines:
        first = next(iter(configs.values()))
        off = first.starvation.model_copy(update={"max_holds": 0})
        plain = first.model_copy(update={"starvation": off})
        found += [Policy("No holds", plain), Policy("Strict order", plain, in_order=True)]
    for name, settings in configs.items():
        found.append(Policy(name, settings))
        if overstate > 1:
            found.append(Policy(f"{name}, up to {overstate:g}x", settings, overstate=overstate))
        if moves:
            found.append(Policy(f"{name}, moves", settings, moves=True))
    return found


def wait(run: Run) -> float:
    return run.start - run.job.submitted - run.saved


def span(seconds: float) -> str:
    for unit, length, least in (("d", 86400, 4), ("h", 3600, 1)):
        if seconds >= least * length:
            return f"{seconds / length:.1f}{unit}"
    return f"{seconds / 60:.0f}m" if seconds >= 60 else f"{seconds:.0f}s"


def _groups(
    runs: Sequence[Run], resource: str, unit: str, one: int
) -> Iterator[tuple[str, list[Run]]]:
    """Group runs by size, in classes that double, and then by queue if there are several."""
    sizes: dict[int, list[Run]] = {}
    for run in runs:
        size = math.ceil(run.job.size(resource) / one)
        sizes.setdefault(size and 1 << (size - 1).bit_length(), []).append(run)
    for most in sorted(sizes):
        label = str(most) if most <= 2 else f"{most // 2 + 1}-{most}"
        yield f"{label} {unit}{'' if most == 1 else 's'}", sizes[most]
    if len(queues := _by_queue(runs)) > 1:
        yield from ((f"queue {name}", group) for name, group in queues.items())


def _by_queue(runs: Sequence[Run]) -> dict[str, list[Run]]:
    queues: dict[str, list[Run]] = {}
    for run in runs:
        queues.setdefault(run.job.queue or DEFAULT_QUEUE, []).append(run)
    return dict(sorted(queues.items()))
