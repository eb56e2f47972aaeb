"""The policies that one workload is replayed under, and the table that sets them side by side."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from statistics import fmean, median
from typing import NamedTuple, TypeVar

from berth.model.resources import CPU, MILLI
from berth.model.settings import Settings
from berth.model.tasks import DEFAULT_QUEUE
from berth.model.times import NEVER
from berth.replay import left_out, quota
from berth.replay.cluster import Run
from berth.replay.simulation import simulate, without_misfits
from berth.replay.workload import MODEL, Job, LeftOut, Workload

T = TypeVar("T")

Table = list[list[str]]
"""A row of headings, then a row for each figure."""

RECORDED_TITLE = "Recorded and simulated waits"
RECORDED_LEGEND = "Each is the median / mean / longest, of the jobs whose start was recorded."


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
    """Those that started."""
    unstarted: Sequence[Job] = ()
    """The jobs that never start under this policy, though they do under another."""


class Comparison(NamedTuple):
    workload: Workload
    left_out: Sequence[LeftOut]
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
        if self.workload.is_present:
            lines += [
                "Waits are of the jobs that wait now.",
                "A running job's work counts from its real start, and an endless one has none.",
            ]
        if self.has_several_queues:
            lines += [
                "A queue's hours are over the same time as utilisation, of all that it asked for.",
                "The gap is the most hours that a queue got, less the fewest.",
            ]
        return lines

    def caption(self) -> str:
        workload, (unit, one), (first, last) = self.workload, self.unit, self.window
        return (
            f"Nodes: {len(workload.nodes)}. {unit}s: {workload.capacity(workload.resource) // one}."
            f" Jobs: {len(workload.jobs)}. Utilisation is over the first {span(last - first)}."
        )

    def omissions(self) -> list[str]:
        """A heading, and a line for each cause. Empty if no job was left out."""
        count = left_out.count(self.left_out)
        heading = f"Left out: {count} of {count + len(self.workload.jobs)} jobs."
        return [heading, *left_out.lines(self.left_out)] if count else []

    def table(self) -> Table:
        return _table([(outcome.name, dict(self._figures(outcome))) for outcome in self.outcomes])

    def recorded_waits(self) -> Table:
        """The recorded waits, and the simulated ones of the same jobs. Empty if there are none."""

        def column(waits: Sequence[tuple[Job, float]]) -> dict[str, str]:
            every = [time for job, time in waits if job.recorded_wait is not None]
            groups = self._groups(lambda job: job.recorded_wait is not None, waits)
            return {
                f"{label} ({count})": " / ".join(span(f(times)) for f in figures) if times else "-"
                for label, count, times in (("All jobs", len(recorded), every), *groups)
            }

        figures: tuple[Callable[[list[float]], float], ...] = median, fmean, max
        jobs = self.workload.jobs
        recorded = [(job, job.recorded_wait) for job in jobs if job.recorded_wait is not None]
        if not recorded:
            return []
        simulated = ((outcome.name, column(_waits(outcome.runs))) for outcome in self.outcomes)
        return _table([("Recorded", column(recorded)), *simulated])

    def hours_by_model(self) -> Table:
        """What each queue was allocated of each model over the whole replay, lost work included."""
        resource, first = self.workload.resource, self.window[0]
        models = {node.name: node.labels.get(MODEL, "") for node in self.workload.nodes}
        columns = [defaultdict[tuple[str, str], float](float) for _ in self.outcomes]
        for outcome, used in zip(self.outcomes, columns, strict=True):
            for run in outcome.runs:
                for node, requests in run.placed:
                    if amount := requests.get(resource, 0):
                        key = run.job.queue or DEFAULT_QUEUE, models.get(node) or "no model"
                        used[key] += self._hours(amount * (run.end - max(run.start, first)))
        keys = sorted({key for used in columns for key in used})
        rows = {f"{queue}, {model}": [(queue, model)] for queue, model in keys}
        if self.has_several_queues and len(names := sorted({model for _, model in keys})) > 1:
            rows |= {f"All teams, {e}": [key for key in keys if key[1] == e] for e in names}
        rows["In all"] = keys
        return _table(
            [
                (outcome.name, {k: f"{sum(used[e] for e in v):.1f}" for k, v in rows.items()})
                for outcome, used in zip(self.outcomes, columns, strict=True)
            ]
        )

    def utilisation(self, runs: Sequence[Run]) -> float:
        (first, last), resource = self.window, self.workload.resource
        return self._allocated(runs) / (self.workload.capacity(resource) * (last - first))

    def lost_hours(self, runs: Sequence[Run]) -> float:
        resource, lost = self.workload.resource, (run for run in runs if run.is_lost)
        return self._hours(sum(run.size(resource) * (run.end - run.start) for run in lost))

    def lost_share(self, runs: Sequence[Run]) -> float:
        """The hours lost, as a part of those that the jobs need."""
        resource = self.workload.resource
        work = self._hours(sum(job.work(resource) for job in self.workload.jobs))
        return self.lost_hours(runs) / work if work else 0

    def moves(self, runs: Sequence[Run]) -> int:
        return sum(bool(run.moved_to) for run in runs)

    def hours_by_queue(self, runs: Sequence[Run]) -> dict[str, float]:
        """What each queue was allocated in the measured period, lost work included."""
        queues = _by_queue(runs, lambda run: run.job)
        names = _by_queue(self.workload.jobs, lambda job: job)
        return {name: self._hours(self._allocated(queues.get(name, ()))) for name in names}

    def gap(self, runs: Sequence[Run]) -> float:
        """The hours of the queue that got most, less those of the queue that got least."""
        hours = self.hours_by_queue(runs).values()
        return max(hours) - min(hours)

    def _allocated(self, runs: Sequence[Run]) -> float:
        (first, last), resource = self.window, self.workload.resource
        return sum(
            run.size(resource) * max(min(run.end, last) - max(run.start, first), 0) for run in runs
        )

    def _hours(self, amount_seconds: float) -> float:
        return amount_seconds / self.unit[1] / 3600

    def _figures(self, outcome: Outcome) -> Iterator[tuple[str, str]]:
        unit, resource = self.unit[0], self.workload.resource
        runs, waits = outcome.runs, _waits(outcome.runs)
        yield f"{unit} utilisation", f"{self.utilisation(runs):.1%}"
        if any(job.is_gang and not job.is_running for job in self.workload.jobs):
            gangs = [time for job, time in waits if job.is_gang]
            yield "Longest gang wait", span(max(gangs)) if gangs else "-"
        yield "Backfilled", str(sum(run.borrowed for run in runs))
        yield "Evictions", str(sum(run.evicted for run in runs))
        yield f"{unit}-hours lost to them", f"{self.lost_hours(runs):.1f}"
        yield "Lost, as a share of the work", f"{self.lost_share(runs):.2%}"
        yield "Moves", str(self.moves(runs))
        if any(outcome.unstarted for outcome in self.outcomes):
            yield "Never started", str(len(outcome.unstarted))
        if self.has_several_queues:
            hours = self.hours_by_queue(runs)
            for name, jobs in _by_queue(self.workload.jobs, lambda job: job).items():
                asked = self._hours(sum(job.work(resource) for job in jobs))
                yield f"{unit}-hours, queue {name} (of {asked:.1f})", f"{hours[name]:.1f}"
            yield "Gap between queues", f"{self.gap(runs):.1f}"
        groups = list(self._groups(lambda job: not job.is_running, waits))
        for label, count, times in groups:
            cell = f"{span(fmean(times))} / {span(max(times))}" if times else "-"
            yield f"Wait, {label} ({count})", cell
        for label, _, times in groups:
            yield f"Median wait, {label}", span(median(times)) if times else "-"

    def _groups(
        self, counts: Callable[[Job], bool], waits: Sequence[tuple[Job, float]]
    ) -> Iterator[tuple[str, int, list[float]]]:
        """A label, a number of jobs and their waits: by size, then by queue if several."""
        jobs = list(filter(counts, self.workload.jobs))
        keys: list[Callable[[Job], tuple[int, str]]] = [self._size_class]
        if self.has_several_queues:
            keys.append(lambda job: (0, f"queue {job.queue or DEFAULT_QUEUE}"))
        for key in keys:
            times = defaultdict[tuple[int, str], list[float]](list)
            for job, time in waits:
                if counts(job):
                    times[key(job)].append(time)
            for group, count in sorted(Counter(map(key, jobs)).items()):
                yield group[1], count, times[group]

    def _size_class(self, job: Job) -> tuple[int, str]:
        """Classes double. Each has its largest size, and a label."""
        unit, one = self.unit
        size = math.ceil(job.size(self.workload.resource) / one)
        most = size and 1 << (size - 1).bit_length()
        label = str(most) if most <= 2 else f"{most // 2 + 1}-{most}"
        return most, f"{label} {unit}{'' if most == 1 else 's'}"


class NothingToReplay(ValueError):
    """Every job is left out. The message gives the causes."""


def compare(
    workload: Workload,
    policies: Sequence[Policy],
    seed: int,
    progress: Callable[[str, int], AbstractContextManager[Callable[[], object]]],
) -> Comparison:
    """`progress` takes a policy's name and a number of jobs, and is told as each one ends."""
    settings = policies[0].settings
    warnings = quota.warnings(workload, settings)
    fitting, misfits = without_misfits(workload, settings)
    omitted = [*workload.left_out, *left_out.of_listed(workload, misfits, settings)]
    results: list[tuple[list[Run], dict[int, Run]]] = []
    for policy in policies if fitting.jobs else ():
        with progress(policy.name, len(fitting.jobs)) as finished:
            told = policy.told(fitting, seed)
            runs = simulate(told, policy.settings, in_order=policy.in_order, finished=finished)
        started = [run for run in runs if run.start != NEVER]
        waiting = {id(run.job): run for run in runs}
        for run in started:
            waiting.pop(id(run.job), None)
        by_place = {n: waiting[id(job)] for n, job in enumerate(told.jobs) if id(job) in waiting}
        results.append((started, by_place))
    never = [n for n in range(len(fitting.jobs)) if all(n in waiting for _, waiting in results)]
    omitted += (left_out.of_unstarted(workload, results[0][1][n]) for n in never)
    gone = set(never)
    if not (jobs := tuple(job for n, job in enumerate(fitting.jobs) if n not in gone)):
        causes = " ".join(left_out.lines(omitted))
        raise NothingToReplay(f"no job of {workload.name} fits these nodes and queues. {causes}")
    _cut_off([run for runs, _ in results for run in runs])
    outcomes = [
        Outcome(policy.name, runs, [run.job for n, run in waiting.items() if n not in gone])
        for policy, (runs, waiting) in zip(policies, results, strict=True)
    ]
    return Comparison(replace(fitting, jobs=jobs), omitted, outcomes, warnings)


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
    return max(run.start - run.job.submitted - run.saved, 0)


def span(seconds: float) -> str:
    for unit, length, least in (("d", 86400, 4), ("h", 3600, 1)):
        if seconds >= least * length:
            return f"{seconds / length:.1f}{unit}"
    return f"{seconds / 60:.0f}m" if seconds >= 60 else f"{seconds:.0f}s"


def _cut_off(runs: Sequence[Run]) -> None:
    """End the runs that never end where all else has, at the same time under every policy."""
    times = (each for run in runs for each in (run.job.submitted + 1, run.start, run.end))
    last = max(each for each in times if each != NEVER)
    for run in runs:
        run.end = min(run.end, last)


def _table(columns: Sequence[tuple[str, Mapping[str, str]]]) -> Table:
    rows = ([label, *(cells[label] for _, cells in columns)] for label in columns[0][1])
    return [["", *(name for name, _ in columns)], *rows]


def _waits(runs: Iterable[Run]) -> list[tuple[Job, float]]:
    """Each job's wait, to the first of its runs that is not evicted, or else to its last."""
    found: dict[int, Run] = {}
    for run in runs:
        old = found.get(id(run.job))
        if old is None or old.evicted or (not run.evicted and run.start < old.start):
            found[id(run.job)] = run
    return [(run.job, wait(run)) for run in found.values() if not run.job.is_running]


def _by_queue(items: Iterable[T], job_of: Callable[[T], Job]) -> dict[str, list[T]]:
    queues: dict[str, list[T]] = {}
    for each in items:
        queues.setdefault(job_of(each).queue or DEFAULT_QUEUE, []).append(each)
    return dict(sorted(queues.items()))
