"""`berth replay`: try configurations on a list of jobs, in virtual time and with no cluster."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from berth.cli.errors import fail
from berth.model.text import printable

if TYPE_CHECKING:
    from berth.model.queues import Queue
    from berth.replay.comparison import Comparison, Policy
    from berth.replay.workload import Workload


def _file(help: str) -> Any:
    return typer.Option(exists=True, dir_okay=False, help=help, show_default=False)


def replay(
    nodes: Annotated[Path | None, _file("The node list, in CSV.")] = None,
    jobs: Annotated[
        Path | None, _file("The job list, in CSV. Without lists: a synthetic mix.")
    ] = None,
    queues: Annotated[Path | None, _file("Queue manifests, in YAML.")] = None,
    config: Annotated[list[Path] | None, _file("A configuration. Repeat it to compare.")] = None,
    baselines: Annotated[
        bool, typer.Option("--baselines", help="Also run with no holds, and in strict order.")
    ] = False,
    overstate: Annotated[
        float,
        typer.Option(min=1, max=1000, help="Also run with run times overstated up to this factor."),
    ] = 1,
    keep_nodes: Annotated[
        int | None, typer.Option(min=1, help="Use only this many nodes, sampled evenly.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The seed of the mix and of --overstate.")] = 1,
    seeds: Annotated[int, typer.Option(min=1, help="How many mixes, from --seed up.")] = 1,
    html: Annotated[
        Path, typer.Option(dir_okay=False, help="Where to write the page with the timeline.")
    ] = Path("replay.html"),
) -> None:
    """Run the scheduler over a list of jobs in virtual time, to compare configurations."""
    from berth.errors import SetupError
    from berth.replay import comparison, page, synthetic, tables, traces
    from berth.replay.workload import Workload
    from berth.service.config import load

    if bool(nodes) != bool(jobs):
        fail("give both --nodes and --jobs, or neither for a synthetic mix")
    if jobs and seeds > 1:
        fail("--seeds is for the synthetic mix; a job list is the same every time")
    if not html.parent.is_dir():
        fail(f"cannot write {html}: there is no folder {html.parent}")
    if html.resolve() in {
        path.resolve() for path in (nodes, jobs, queues, *(config or ())) if path
    }:
        fail(f"--html would overwrite {html}, which is an input")
    try:
        configs = {str(path): load(path) for path in config or ()} or {"Berth": load(None)}
        policies = comparison.policies(configs, baselines=baselines, overstate=overstate)
        declared, results = _queues(queues) if queues else (), []
        for each in range(seed, seed + seeds):
            if nodes and jobs:
                machines = traces.nodes(str(nodes), nodes.read_bytes())
                workload = Workload(jobs.name, machines, traces.jobs(str(jobs), jobs.read_bytes()))
            else:
                workload = synthetic.mix(each)
            workload = replace(workload.keeping(keep_nodes or len(workload.nodes)), queues=declared)
            results.append(_compare(workload, policies, each))
            _show(results[-1])
        html.write_text(page.page(results), encoding="utf-8", errors="replace")
    except (SetupError, tables.TableError) as error:
        fail(str(error))
    except OSError as error:
        fail(f"{error.filename or html}: {error.strerror}")
    typer.echo(f"The timeline is in {printable(str(html))}.", err=True)


def _queues(path: Path) -> tuple["Queue", ...]:
    """Read Queues from manifests, or from the output of `kubectl get queues -o yaml`."""
    from berth.kube import kinds
    from berth.model.queues import Queue
    from berth.service.config import read_yaml

    found: list[Queue] = []
    try:
        for document in read_yaml(path):
            for raw in document.get("items", [document]):
                if raw["kind"] == "Queue":
                    raw["metadata"] |= {"uid": f"queue {len(found)}", "resourceVersion": "1"}
                    queue = kinds.parse(raw)
                    assert isinstance(queue, Queue)
                    if queue.problem:
                        fail(f"{path}: Queue {queue.name}: {queue.problem}")
                    found.append(queue)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        fail(f"{path} holds something that is not a valid manifest ({error!r})")
    if not found:
        fail(f"{path} holds no Queue")
    return tuple(found)


def _compare(workload: "Workload", policies: list["Policy"], seed: int) -> "Comparison":
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    from berth.replay.comparison import Comparison, Outcome
    from berth.replay.simulation import simulate, without_misfits

    workload, misfits = without_misfits(workload, policies[0].settings)
    if not workload.jobs:
        fail(f"no job of {workload.name} fits these nodes and queues, even when they are empty")
    outcomes, console = [], Console(stderr=True)
    for name, settings, in_order, overstate in policies:
        columns = *Progress.get_default_columns()[:2], MofNCompleteColumn()
        with Progress(*columns, console=console) as progress:
            task = progress.add_task(escape(f"{printable(name):20}"), total=len(workload.jobs))
            told, finished = workload.overstated(overstate, seed), partial(progress.advance, task)
            runs = simulate(told, settings, in_order=in_order, finished=finished)
        outcomes.append(Outcome(name, runs))
    return Comparison(workload, misfits, outcomes)


def _show(comparison: "Comparison") -> None:
    from berth.replay.comparison import WAITS

    rows = [[printable(cell) for cell in row] for row in comparison.table()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    typer.echo(f"\n{printable(comparison.workload.name)}\n{printable(comparison.caption())}\n")
    for label, *cells in rows:
        typer.echo("   ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]))
    typer.echo(f"{WAITS}\n")
