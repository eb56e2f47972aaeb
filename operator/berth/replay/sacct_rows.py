"""Recognising the output of sacct by its header, and splitting it into cells."""

import re
from collections.abc import Iterator
from itertools import combinations_with_replacement, islice

from berth.replay import tables
from berth.replay.tables import Row, TableError

COMMAND = (
    "TZ=UTC sacct --allusers --allocations --duplicates --parsable2 --starttime now-30days "
    "--format JobID,JobName,Account,State,Submit,Eligible,Start,End,Elapsed,Timelimit,"
    "NNodes,ReqTRES,AllocTRES"
)
JOB_ID = re.compile(r"[0-9]+(?:\+[0-9]+|_[0-9]+|_\[[-0-9,:%.]*\]?)?")
DURATION = re.compile(
    r"(?:([0-9]{1,6})-)?(?:([0-9]{1,6}):)?([0-9]{1,2}):([0-9]{2}(?:\.[0-9]{1,6})?)"
)
NO_TIME = ("", "unknown", "none")

_STEP = re.compile(rf"{JOB_ID.pattern}\.[\w+]+")
_REQUIRED = (
    ("JobID", "JobIDRaw"),
    ("Submit",),
    ("Start",),
    ("End", "Elapsed", "ElapsedRaw"),
    ("AllocTRES", "ReqTRES"),
)
_FREE_TEXT = (
    *("jobname", "constraints", "comment", "admincomment", "systemcomment"),
    *("submitline", "workdir", "extra", "stdin", "stdout", "stderr"),
)
"""sacct does not escape a | in these."""
_SHAPES = {
    name: re.compile(pattern)
    for names, pattern in {
        ("jobid", "jobidraw"): r"[0-9]\S*",
        ("submit", "eligible", "start", "end"): r"[0-9][-0-9T: ]{8,}|Unknown|None",
        ("elapsed", "timelimit"): r"[-0-9:.]*|UNLIMITED|Partition_Limit|INVALID",
        ("elapsedraw", "timelimitraw"): r"[0-9]*|UNLIMITED|Partition_Limit|INVALID",
        ("alloctres", "reqtres"): r"(?:\S+=\S+)?",
        ("nnodes", "reqmem"): r"(?:[0-9]\S*)?",
        ("state",): r"[A-Z_]+(?: by [0-9]+)?",
        ("account", "cluster"): r".*",
    }.items()
    for name in names
}
"""The columns that are read, and what sacct prints in them."""
_MOST_READINGS = 1000


def read(file: str, text: str) -> list[Row] | None:
    """The rows of jobs, without those of their steps. None if this is not the output of sacct."""
    if (found := _header(file, text)) is None:
        return None
    separator, top, written = found
    header = [cell.lower() for cell in written]
    if missing := [each[0] for each in _REQUIRED if {*map(str.lower, each)}.isdisjoint(header)]:
        raise TableError(f"{file} has no column named {', '.join(missing)}. Run: {COMMAND}")
    headings = dict(zip(header, written, strict=True))
    job_id = "jobid" if "jobid" in header else "jobidraw"
    headings["jobid"] = headings[job_id]
    # sacct quotes nothing, but a spreadsheet that has saved its output does.
    quoted = separator != "|" or f'"{headings["jobid"]}"' in text
    # With --parsable, each line ends with a separator.
    width, rows = max(place for place, name in enumerate(header, 1) if name), []
    for number, cells in tables.records(file, text, separator, quoted=quoted):
        if number <= top or cells == written:
            continue
        if len(cells) < width:
            problem = f"it has {len(cells)} cells, and the header has {width}"
            raise TableError(f"{file}, row {number}: {problem}. Is the line cut short?")
        if len(readings := list(_readings(header, cells, separator))) != 1:
            problem = f"it has more cells than the header, and a {separator} in a text may be why"
            raise TableError(f"{file}, row {number}: {problem}. Run: {COMMAND}")
        if not _STEP.fullmatch(name := readings[0].get(job_id, "")):
            rows.append(Row(file, number, readings[0] | {"jobid": name}, headings))
    if not rows:
        raise TableError(f"{file} has no jobs below its header. Run: {COMMAND}")
    return rows


def _header(file: str, text: str) -> tuple[str, int, list[str]] | None:
    """Its separator, its row number and its cells."""
    rows = list(tables.first_rows(file, text))
    if any(re.fullmatch("cpu.milli", cell.lower()) for _, _, cells in rows for cell in cells):
        return None
    for separator, number, cells in rows:
        names = {cell.lower() for cell in cells}
        if len(names & _SHAPES.keys()) > 1 and names & {
            "jobid",
            "jobidraw",
            "alloctres",
            "reqtres",
        }:
            return separator, number, cells
    if re.search(r"\bJobID(?:Raw)?\b", text[:1000]):
        raise TableError(f"{file} lacks columns, or was made without --parsable2. Run: {COMMAND}")
    if re.match(r".*\|.*\bcpu=[0-9]", text):
        raise TableError(f"{file} looks like the output of sacct with no header. Run: {COMMAND}")
    return None


def _readings(header: list[str], cells: list[str], separator: str) -> Iterator[dict[str, str]]:
    """The different ways to give surplus cells to the texts, so that the other columns fit."""
    if (surplus := len(cells) - len(header)) <= 0:
        yield dict(zip(header, cells, strict=False))
        return
    texts, seen = [name for name in header if name in _FREE_TEXT], set()
    for takers in islice(combinations_with_replacement(texts, surplus), _MOST_READINGS):
        rest = iter(cells)
        row = {name: separator.join(islice(rest, 1 + takers.count(name))) for name in header}
        used = tuple((name, cell) for name, cell in row.items() if name in _SHAPES)
        fits = len(texts) == 1 or all(_SHAPES[name].fullmatch(cell) for name, cell in used)
        if fits and used not in seen:
            seen.add(used)
            yield row
