"""`make bench-compare`: the working tree beside an earlier commit, taking turns in one run.

Each tree is measured by its own benchmarks, in a child process, so nothing here imports `berth`.
It exits with 1 for a failed run, not for a worse figure.
"""

import argparse
import compileall
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
OLD, NEW = "old", "new"
TOLERANCE = 0.1
COSTS = ("start to first bind, s", "CPU ms/pod, scheduler")
DESCRIBE = """
import berth, json
from tests.benchmarks.runner import ROWS
print(json.dumps([berth.__file__, {name: row.runs for name, row in ROWS.items()}]))
"""


@dataclass
class Figure:
    """One figure of one row, with its value in each run of each tree."""

    row: str
    name: str
    more_is_better: bool
    values: dict[str, list[float]] = field(default_factory=lambda: {OLD: [], NEW: []})

    @property
    def ratio(self) -> float | None:
        """The new median over the old."""
        if not all(self.values.values()):
            return None
        old, new = (statistics.median(self.values[side]) for side in (OLD, NEW))
        return new / old if old else math.inf if new else 1.0

    @property
    def worse(self) -> bool:
        if self.ratio is None:
            return False
        return self.ratio < 1 - TOLERANCE if self.more_is_better else self.ratio > 1 + TOLERANCE

    def __str__(self) -> str:
        old, new = (_spread(self.values[side]) for side in (OLD, NEW))
        ratio = "" if self.ratio is None else f", {self.ratio:.2f} x"
        return f"{self.row}: {self.name}: {old} -> {new}{ratio}{'  WORSE' * self.worse}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _spread(values: list[float]) -> str:
    if not values:
        return "not measured"
    ends = f" ({_number(min(values))} to {_number(max(values))})" if len(values) > 1 else ""
    return _number(statistics.median(values)) + ends


def turns(rows: dict[str, int]) -> Iterator[tuple[list[str], int, str]]:
    """The rows, run number and tree of each child process. `rows` gives the runs of each."""
    heats = {name: [name] for name in rows}
    if {"distinct", "crowded"} <= rows.keys():  # Running crowded runs distinct too.
        heats["distinct"] += heats.pop("crowded")
    order = [OLD, NEW]
    for name, heat in heats.items():
        for run in range(1, rows[name] + 1):
            yield from ((heat, run, side) for side in order)
            order.reverse()


def main_figures(report: dict) -> Iterator[tuple[str, str, bool, float]]:
    """From the JSON of one run: the row, the figure, whether more is better, and the value."""
    for series in report["series"]:
        targets = [each for each in report["targets"] if each["row"] == series["row"]]
        if not targets:  # It ran only as another row's baseline.
            continue
        wanted = {each["figure"]: each["relation"].startswith(">") for each in targets}
        for name, more_is_better in (wanted | dict.fromkeys(COSTS, False)).items():
            for run in series["runs"]:
                if name in run:
                    yield series["row"], name, more_is_better, run[name]


def _python(tree: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    """PYTHONPATH comes before the editable install, and `berth run` inherits it."""
    child = subprocess.Popen(
        [sys.executable, *arguments],
        cwd=tree,
        env=os.environ | {"PYTHONPATH": str(tree / "operator")},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    try:
        output = child.communicate()
    except KeyboardInterrupt:
        child.communicate()  # It got the Ctrl-C too, and is stopping its control plane.
        raise
    return subprocess.CompletedProcess(child.args, child.returncode, *output)


def _export(commit: str, tree: Path) -> None:
    archive = subprocess.run(["git", "archive", "--", commit], cwd=ROOT, stdout=subprocess.PIPE)
    if archive.returncode:
        sys.exit(f"error: cannot export {commit}")
    tree.mkdir()
    subprocess.run(["tar", "-x"], cwd=tree, input=archive.stdout, check=True)
    compileall.compile_dir(tree / "operator", quiet=1)  # As the benchmarks do for the working tree.


def _rows_of(tree: Path) -> dict[str, int]:
    child = _python(tree, "-c", DESCRIBE)
    if child.returncode:
        sys.exit(f"error: cannot load the benchmarks in {tree}:\n{child.stderr}")
    package, rows = json.loads(child.stdout)
    if not Path(package).is_relative_to(tree):
        sys.exit(f"error: the benchmarks in {tree} would measure {package}")
    return rows


def _measure(options: argparse.Namespace, scratch: Path, figures: dict) -> bool:
    """Fill in `figures`, and say whether every run succeeded."""
    trees = {OLD: scratch / OLD, NEW: ROOT}
    _export(options.commit, trees[OLD])
    old, new = map(_rows_of, trees.values())
    shared = [name for name in new if name in old]
    if unknown := [name for name in options.rows if name not in shared]:
        sys.exit(f"error: {unknown[0]} is not a row of both trees: choose from {', '.join(shared)}")
    file = scratch / "run.json"
    flags = ["--only=berth", "--runs=1", f"--scale={options.scale}", f"--json={file}"]
    flags.append(f"--cache={(options.cache or scratch / 'cache').resolve()}")
    if options.traces:
        flags.append(f"--traces={options.traces.resolve()}")
    sound = True
    rows = {name: options.runs or new[name] for name in options.rows or shared}
    for heat, run, side in turns(rows):
        file.unlink(missing_ok=True)
        child = _python(trees[side], "-m", "tests.benchmarks", *heat, *flags)
        print(f"{' and '.join(heat)}, {side}, run {run}:")
        if child.returncode:
            sound = False
            print(f"  FAILED:\n{child.stdout}{child.stderr}")
        if file.exists():
            report = json.loads(file.read_text())
            for row, lack in report["skipped"].items():
                print(f"  {row} is skipped: it needs {lack}")
            for row, name, more_is_better, value in main_figures(report):
                figure = figures.setdefault((row, name), Figure(row, name, more_is_better))
                figure.values[side].append(value)
                print(f"  {row}: {name}: {_number(value)}")
        sys.stdout.flush()
    return sound


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m tests.benchmarks.compare",
        description="Measure the working tree (new) in turns with an earlier commit (old).",
    )
    add = parser.add_argument
    add("commit", metavar="COMMIT", help="the commit to compare with")
    add("rows", nargs="*", metavar="ROW", help="which rows to run; all by default")
    add("--runs", type=int, metavar="N", help="runs of each tree; by default 3, and 1 of packing")
    add("--scale", type=float, default=1.0, metavar="F", help="multiply all counts, say by 0.1")
    add("--traces", type=Path, metavar="DIR", help="where the packing row's trace files are")
    add("--cache", type=Path, metavar="DIR", help="keep the loaded workloads here for next time")
    add("--json", type=Path, metavar="FILE", help="write every run's figures here")
    options = parser.parse_intermixed_args()
    if (options.runs is not None and options.runs < 1) or not 0 < options.scale < math.inf:
        parser.error("--runs and --scale must be above zero")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"cannot write {options.json}: {options.json.parent} is not a folder")
    return options


def main() -> int:
    options = parse_options()
    figures: dict[tuple[str, str], Figure] = {}
    with tempfile.TemporaryDirectory(prefix="berth-compare-") as scratch:
        try:
            code = 0 if _measure(options, Path(scratch).resolve(), figures) else 1
        except KeyboardInterrupt:
            print("interrupted: these are the runs that had finished")
            code = 130
    print(f"\nMedians (lowest to highest run), {options.commit} -> the working tree")
    print(*figures.values(), sep="\n")
    if options.json:
        found = [asdict(each) | {"worse": each.worse} for each in figures.values()]
        report = {"commit": options.commit, "scale": options.scale, "figures": found}
        options.json.write_text(json.dumps(report, indent=2) + "\n")
    return code


if __name__ == "__main__":
    sys.exit(main())
