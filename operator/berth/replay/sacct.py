"""Slurm's accounting records, as `sacct --parsable2` prints them, as jobs."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from berth.model.gangs import LARGEST_GANG
from berth.model.resources import MILLI
from berth.model.times import DAY, HOUR, NEVER
from berth.replay import sacct_rows
from berth.replay.sacct_rows import DURATION, JOB_ID, NO_TIME
from berth.replay.tables import Clock, Row
from berth.replay.workload import History, Job, LeftOut, Member

_NO_LIMIT = ("", "unlimited", "infinite", "partition_limit", "invalid")
_AMOUNT = re.compile(r"([0-9]{1,20}(?:\.[0-9]{1,9})?)([KMGTP]?)", re.IGNORECASE)
_TASKS = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9})(?::([1-9][0-9]{0,8}))?)?")
_GPU = "gres/gpu"
_MEASURED = ("gres/gpumem", "gres/gpuutil")


class _Record(NamedTuple):
    """One run of a job, or of one component of a heterogeneous job."""

    row: Row
    submitted: float
    start: float | None
    end: float | None

    @property
    def id(self) -> tuple[str, str]:
        return self.row.text("cluster"), self.row.text("jobid")


def read(file: str, text: str) -> History | None:
    """None if the text is not the output of sacct."""
    if (rows := sacct_rows.read(file, text)) is None:
        return None
    records = _records(rows)
    latest = max(max(each.submitted, each.start or 0, each.end or 0) for each in records)
    jobs: dict[object, Job] = {}
    left_out: dict[object, LeftOut] = {}
    notes: Counter[str] = Counter()
    ends: dict[tuple[str, str], float] = {}
    for record in sorted(records, key=lambda each: each.start or NEVER):
        row, whole = record.row, (record.id[0], record.id[1].partition("+")[0])
        if record.start is None:
            if record.id not in ends:
                left_out[whole] = LeftOut(_name(row), _why_not_started(record), _tasks(row))
            continue
        # A requeued job's next run cannot begin before the last has ended.
        arrival = max(record.submitted, ends.get(record.id, 0))
        job = _job(row, arrival, record.start, (record.end or latest) - record.start)
        if first := jobs.get(key := (whole, record.start)):
            jobs[key] = first.joined(job)
        else:
            jobs[key] = job
            notes.update(_assumptions(record, is_requeued=record.id in ends))
        ends[record.id] = record.end or latest
    lines = [*_gaps(rows[0]), *(f"{text}: {count}." for text, count in notes.items())]
    in_order = sorted(jobs.values(), key=lambda job: job.submitted)
    return History(tuple(in_order), tuple(left_out.values()), tuple(lines))


def _records(rows: Iterable[Row]) -> list[_Record]:
    """Where exports overlap, a record counts once, in its most advanced state."""
    clock, found = Clock(), dict[object, _Record]()

    def time(row: Row, column: str) -> float | None:
        return None if row.text(column).lower() in NO_TIME else clock.time(row, column)

    for row in rows:
        if not JOB_ID.fullmatch(row.required("jobid")):
            raise row.error("jobid", f"{row.text('jobid')[:40]!r} is not the id of a job")
        submitted, start, end = clock.time(row, "submit"), time(row, "start"), time(row, "end")
        state = row.text("state").upper()
        if "end" not in row.cells and start and state.startswith("CANCELLED"):
            end = start + (_elapsed(row) or 0)
        # For a job that was cancelled as it waited, older releases print Start as End.
        got_nothing = "alloctres" in row.cells and not row.text("alloctres")
        is_instant = start == end and (got_nothing or "alloctres" not in row.cells)
        if state == "PENDING" or (is_instant and (got_nothing or state.startswith("CANCELLED"))):
            start = None
        record = _Record(row, max(submitted, time(row, "eligible") or 0), start, end)
        old = found.get(key := (record.id, submitted, start))
        found[key] = old if old and old.end else record
    return list(found.values())


def _job(row: Row, arrival: float, start: float, until_end: float) -> Job:
    # Elapsed leaves out suspensions, and a change of the clocks does not disturb it.
    elapsed = _elapsed(row)
    if (duration := until_end if elapsed is None else elapsed) < 0:
        raise row.error("end", f"it is before Start. Run: {sacct_rows.COMMAND}")
    limit = _limit(row)
    return Job(
        _name(row),
        _members(row),
        arrival,
        duration,
        # Slurm ends a job a little after its limit, which is no misstatement.
        stated=duration if limit is None else max(limit, duration),
        queue=row.text("account").lower(),
        recorded_wait=max(start - arrival, 0),
    )


def _members(row: Row) -> tuple[Member, ...]:
    """One pod for each node, with an even part of the job's resources."""
    column = "alloctres" if row.text("alloctres") or "reqtres" not in row.cells else "reqtres"
    row.required(column)
    tres = _tres(row, column)

    def amount(name: str) -> int:
        return round(_amount(row, column, tres.get(name, "0")))

    listed = round(_amount(row, "nnodes", row.text("nnodes").partition("-")[0] or "1"))
    if (nodes := max(amount("node") or listed, 1)) > LARGEST_GANG:
        raise row.error(column, f"a gang may have at most {LARGEST_GANG} pods")
    gpus = amount(_GPU) or sum(amount(f"{_GPU}:{each}") for each in _models(tres))
    # What it was given says nothing of the other models that it would have taken.
    models = _models(_tres(row, "reqtres") or tres)
    cpus = amount("cpu")
    memory = _mib(row, column, tres["mem"]) if "mem" in tres else _requested_mib(row, cpus, nodes)
    each, more = divmod(gpus, nodes)
    return tuple(
        Member(cpus * MILLI // nodes, int(memory // nodes), each + (index < more), models)
        for index in range(nodes)
    )


def _tres(row: Row, column: str) -> dict[str, str]:
    pairs = [each.strip().partition("=") for each in row.text(column).split(",") if each]
    if not all(sign for _, sign, _ in pairs):
        raise row.error(column, f"{row.text(column)[:40]!r} is not a list such as cpu=4,mem=16G")
    return {name.casefold(): value for name, _, value in pairs}


def _models(tres: dict[str, str]) -> frozenset[str]:
    return frozenset(name.partition(":")[2] for name in tres if name.startswith(f"{_GPU}:"))


def _amount(row: Row, column: str, text: str) -> float:
    if not (match := _AMOUNT.fullmatch(text)):
        raise row.error(column, f"{text[:40]!r} is not an amount such as 8 or 16G")
    return float(match[1]) * (1 << 10 * ("KMGTP".index(match[2].upper()) + 1 if match[2] else 0))


def _mib(row: Row, column: str, text: str) -> float:
    return _amount(row, column, text) / (1 if text[-1].isdigit() else 2**20)


def _requested_mib(row: Row, cpus: int, nodes: int) -> float:
    """Older releases end ReqMem with c for each CPU, or n for each node."""
    text = row.text("reqmem").rstrip("?") or "0"
    times = {"c": cpus, "n": nodes}.get(text[-1], 1)
    return _mib(row, "reqmem", text.rstrip("cn")) * times


def _seconds(row: Row, column: str) -> float:
    if not (match := DURATION.fullmatch(row.text(column))):
        raise row.error(column, f"{row.text(column)[:40]!r} is not a duration such as 1-12:00:00")
    days, hours, minutes, seconds = (float(each or 0) for each in match.groups())
    return days * DAY + hours * HOUR + minutes * 60 + seconds


def _elapsed(row: Row) -> float | None:
    if row.text("elapsedraw"):
        return row.real("elapsedraw")
    return None if row.text("elapsed").lower() in _NO_LIMIT else _seconds(row, "elapsed")


def _limit(row: Row) -> float | None:
    """None if the file has no such column."""
    if (column := next((e for e in ("timelimit", "timelimitraw") if e in row.cells), None)) is None:
        return None
    if row.text(column).lower() in _NO_LIMIT:
        return NEVER
    return _seconds(row, column) if column == "timelimit" else row.real(column) * 60


def _name(row: Row) -> str:
    number, name = row.text("jobid").partition("+")[0], row.text("jobname")
    return f"{number} ({name})" if name else number


def _tasks(row: Row) -> int:
    """How many jobs the row stands for: 12_[3-9%2] is seven, of which two may run at once."""
    ranges = _TASKS.findall(row.text("jobid").partition("[")[2].partition("%")[0])
    return sum(len(range(int(a), int(b or a) + 1, int(step or 1))) for a, b, step in ranges) or 1


def _why_not_started(record: _Record) -> str:
    state = record.row.text("state").upper()
    if state == "PENDING" or not (state or record.end):
        return "Never started (still pending)"
    how = "cancelled" if state.startswith("CANCELLED") else "ended"
    return f"Never started ({how} while waiting)"


def _assumptions(record: _Record, *, is_requeued: bool) -> Iterator[str]:
    row = record.row
    if row.text("state").upper() in ("RUNNING", "SUSPENDED") or (
        "end" in row.cells and record.end is None
    ):
        yield "Jobs that were still running, replayed for the time that they had run"
    if is_requeued:
        yield "Further runs of requeued jobs, each replayed as a job"
    if _limit(row) == NEVER:
        yield "Jobs with no time limit of their own, whose run time the scheduler is not told"
    names = {name.partition(":")[0] for name in _tres(row, "alloctres") or _tres(row, "reqtres")}
    for name in sorted(names - {_GPU, *_MEASURED}):
        if name.startswith(("gres/", "license/")):
            yield f"Jobs that are replayed without their {name}"


def _gaps(row: Row) -> Iterator[str]:
    if "account" not in row.cells:
        yield "There is no column Account, so all jobs are in one queue."
    if row.cells.keys().isdisjoint(("timelimit", "timelimitraw")):
        yield "There is no column Timelimit, so the scheduler is told the true run times."
