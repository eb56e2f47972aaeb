"""The text output of `jobs`."""

import time
from collections.abc import Sequence

from rich.console import Console

from berth.cli import words
from berth.cli.job_list import JobList
from berth.cli.terminal import new_console, plain, show, show_columns
from berth.explain.jobs import JobView


def jobs(found: JobList, namespace: str, *, again: bool = False) -> None:
    """The empty namespace stands for all. `again` says that a watch has printed a list before."""
    console = new_console()
    if again:
        console.clear() if console.is_terminal else console.print()
    if found.jobs:
        table(console, found.jobs, with_namespaces=not namespace)
    else:
        console.print(f"There are no jobs{f' in namespace {namespace}' if namespace else ''}.")
    for note in found.notes:
        show(console, plain(f"Note: {note}", "dim"))


def table(console: Console, found: Sequence[JobView], *, with_namespaces: bool) -> None:
    header = [
        "NAMESPACE",
        "NAME",
        "QUEUE",
        "PODS",
        "REQUESTS",
        "STATE",
        "POSITION",
        "EXPECTED START",
    ]
    rows = [header, *map(_row, found)]
    show_columns(console, [row[not with_namespaces :] for row in rows])


def _row(job: JobView) -> list[str]:
    position = start = "-"
    if job.place:
        position = str(job.place.position)
        start = "now" if job.place.start <= time.time() else words.moment(job.place.start)
    return [
        job.namespace,
        f"{job.kind.lower()}/{job.name}",
        job.queue or "?",
        f"{len(job.running)}/{len(job.pods)}",
        words.size(job.requests),
        job.state + (f": {job.reason}" if job.reason and not job.running else ""),
        position,
        start,
    ]
