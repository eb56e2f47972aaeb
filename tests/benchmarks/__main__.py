"""The command line of `make bench`. It exits with 1 for a failed run, not for a missed target."""

import argparse
import compileall
import json
import math
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import uvloop
from rich.console import Console

import berth
from berth.sandbox.binaries import find_binaries
from berth.sandbox.errors import SandboxError
from tests.benchmarks import machine, report, runner
from tests.benchmarks.bench import Bench
from tests.benchmarks.results import Results
from tests.benchmarks.row import BERTH, KUBE, Row
from tests.benchmarks.runner import ROWS
from tests.benchmarks.snapshots import Snapshots

console = Console(markup=False, highlight=False, width=None if sys.stdout.isatty() else 110)
began = time.monotonic()


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m tests.benchmarks",
        description="Measure Berth beside kube-scheduler, each run on a fresh control plane.",
        epilog="rows:\n" + "\n".join(f"  {row.name:12}{row.title}" for row in ROWS.values()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="which rows to run; all by default")
    add(
        "--runs", type=int, metavar="N", help="runs of each row; by default 1, or 3 of the README's"
    )
    add("--scale", type=float, default=1.0, metavar="F", help="multiply all counts, say by 0.1")
    add("--only", choices=(BERTH, KUBE), help="run just this scheduler")
    add("--traces", type=Path, metavar="DIR", help="where the packing row's trace files are")
    add("--cache", type=Path, metavar="DIR", help="keep the loaded workloads here for next time")
    add("--json", type=Path, metavar="FILE", help="write every run's figures here")
    add(
        "--profile",
        type=Path,
        metavar="FILE",
        help="profile Berth's last run with py-spy, which slows it: "
        ".svg for a flame graph, .json for speedscope, anything else for folded stacks",
    )
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.rows if name not in ROWS]:
        parser.error(f"no row is called {unknown[0]}: choose from {', '.join(ROWS)}")
    if (options.runs is not None and options.runs < 1) or not 0 < options.scale < math.inf:
        parser.error("--runs and --scale must be above zero")
    if options.profile and not shutil.which("py-spy"):
        parser.error("--profile needs py-spy on PATH: pip install py-spy")
    for file in filter(None, (options.json, options.profile)):
        if not file.parent.is_dir():
            parser.error(f"cannot write {file}: {file.parent} is not a folder")
    if sys.platform != "linux":
        parser.error("the benchmarks read CPU and memory from /proc, so they need Linux")
    return options


def say(text: str) -> None:
    minutes, seconds = divmod(round(time.monotonic() - began), 60)
    console.print(f"{minutes:2}:{seconds:02}  {text}", soft_wrap=True)


async def describe_setting() -> str:
    folder = await find_binaries()
    versions = [
        subprocess.check_output([folder / program, "--version"], text=True).splitlines()[0]
        for program in ("kube-scheduler", "etcd")
    ]
    return "; ".join([machine.describe(), *versions])


def show(results: Results, rows: list[Row], options: argparse.Namespace, setting: str) -> None:
    console.print(f"\n{setting}\nMedians (lowest to highest run)", soft_wrap=True)
    for name in dict.fromkeys(name for (name, _), series in results.items() if series.runs):
        console.print(report.figures_table(results, ROWS[name]))
    console.print(report.targets_table(results, rows))
    if options.scale != 1:
        console.print(f"This was at scale {options.scale:g}. The targets are set for scale 1.")
    if options.profile:
        console.print("The profiler ran beside Berth, so its figures are worse than they would be.")
    for (name, subject), series in results.items():
        if series.failure:
            console.print(f"{name} failed for {subject}: {series.failure}", soft_wrap=True)


def main() -> int:
    options = parse_options()
    rows = [ROWS[name] for name in dict.fromkeys(options.rows or ROWS)]
    # As pip does for the image. Otherwise a start might include compiling the source.
    compileall.compile_dir(Path(berth.__file__).parent, quiet=1)
    setting = uvloop.run(describe_setting())
    say(setting)
    with tempfile.TemporaryDirectory(prefix="berth-bench-") as scratch:
        snapshots = Snapshots(options.cache or Path(scratch), lambda text: say(f"  {text}"))
        bench = Bench(snapshots, options.scale, options.traces, options.profile)
        skipped = {row.name: lack for row in rows if (lack := row.lacks(bench))}
        for name, lack in skipped.items():
            say(f"{name} is skipped: it needs {lack}")
        results = runner.plan([row for row in rows if row.name not in skipped], options.only)
        try:
            uvloop.run(runner.run(bench, results, options.runs, say))
        except KeyboardInterrupt:
            say("interrupted: these are the runs that had finished")
            show(results, rows, options, setting)
            return 130
    show(results, rows, options, setting)
    if options.json:
        about = {"setting": setting, "scale": options.scale, "skipped": skipped}
        options.json.write_text(json.dumps(about | report.as_json(results, rows), indent=2) + "\n")
    return 1 if any(series.failure for series in results.values()) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except SandboxError as error:
        sys.exit(f"error: {error}")
