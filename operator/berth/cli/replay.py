"""`berth replay`: try configurations on a list of jobs or a live cluster's, in virtual time."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from berth.cli import options
from berth.cli.errors import fail
from berth.model.times import HOUR, parse_duration


class Mix(StrEnum):
    SATURATED = "saturated"
    TEAMS = "teams"


def _file(help: str) -> Any:
    return typer.Option(exists=True, dir_okay=False, help=help, show_default=False)


def replay(
    nodes: Annotated[Path | None, _file("The node list, in CSV.")] = None,
    jobs: Annotated[
        Path | None,
        _file("The jobs, in CSV or from `sacct --parsable2`. Default: a synthetic mix."),
    ] = None,
    from_cluster: Annotated[
        bool,
        typer.Option(
            "--from-cluster", help="Read a live cluster's nodes, queues and, without --jobs, jobs."
        ),
    ] = False,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    assume_runtime: Annotated[
        str | None,
        typer.Option(
            metavar="DURATION", help="For a live cluster's jobs that state none. Default: 1h."
        ),
    ] = None,
    any_model: Annotated[
        bool, typer.Option("--any-model", help="Let listed jobs run on any GPU model.")
    ] = False,
    mix: Annotated[
        Mix | None,
        typer.Option(help="The synthetic mix: saturated (the default), or a week of bursty teams."),
    ] = None,
    queues: Annotated[Path | None, _file("Queue and Flavor manifests, in YAML.")] = None,
    flavors: Annotated[Path | None, _file("Flavor manifests, if they are kept apart.")] = None,
    config: Annotated[list[Path] | None, _file("A configuration. Repeat it to compare.")] = None,
    baselines: Annotated[
        bool, typer.Option("--baselines", help="Also run with no holds, and in strict order.")
    ] = False,
    overstate: Annotated[
        float,
        typer.Option(min=1, max=1000, help="Also run with run times overstated up to this factor."),
    ] = 1,
    moves: Annotated[
        bool, typer.Option("--moves", help="Also run with every lone pod movable.")
    ] = False,
    keep_nodes: Annotated[
        int | None, typer.Option(min=1, help="Use only this many nodes, sampled evenly.")
    ] = None,
    shares: Annotated[
        bool,
        typer.Option("--shares", help="Fill the nodes with the pods, sharing GPUs by gpu_milli."),
    ] = False,
    inflate: Annotated[
        float | None,
        typer.Option(
            min=0.01, max=10, help="With --shares: resample the pods to this multiple of the GPUs."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(help="The seed of the mix, --overstate and --inflate.")] = 1,
    seeds: Annotated[int, typer.Option(min=1, help="How many mixes, from --seed up.")] = 1,
    html: Annotated[
        Path, typer.Option(dir_okay=False, help="Where to write the page with the timeline.")
    ] = Path("replay.html"),
) -> None:
    """Run the scheduler over a list of jobs in virtual time, to compare configurations."""
    from dataclasses import replace

    from berth.cli import replay_manifests, replay_report
    from berth.errors import SetupError
    from berth.replay import comparison, quota, synthetic, tables, teams, traces
    from berth.replay.workload import Workload, on_any_model
    from berth.service.config import load

    if from_cluster and (nodes or mix or shares or keep_nodes or seeds > 1):
        fail("--from-cluster takes no --nodes, --mix, --shares, --keep-nodes or --seeds")
    if from_cluster and baselines and not jobs:
        fail("--baselines needs --jobs here: a cluster's present jobs have already arrived")
    if (kubeconfig or context) and not from_cluster:
        fail("--kubeconfig and --context need --from-cluster")
    if assume_runtime is not None and (jobs or not from_cluster):
        fail("--assume-runtime needs --from-cluster, and no --jobs: a list has its run times")
    if any_model and not jobs:
        fail("--any-model needs --jobs")
    if bool(nodes) != bool(jobs) and not from_cluster:
        fail("give both --nodes and --jobs, or --from-cluster, or neither for a synthetic mix")
    if jobs and mix:
        fail("give either --mix or the lists, not both")
    if inflate and not shares:
        fail("--inflate needs --shares")
    if shares and moves:
        fail("give either --moves or --shares: with --shares no pod waits, so none is moved")
    if shares and (not jobs or queues or flavors or baselines or overstate > 1):
        fail("--shares needs the lists, and no --queues, --flavors, --baselines or --overstate")
    if shares and seeds > 1 and not inflate:
        fail("--seeds needs --inflate here; a job list is the same every time")
    if jobs and seeds > 1 and not shares:
        fail("--seeds is for the synthetic mix; a job list is the same every time")
    if not html.parent.is_dir():
        fail(f"cannot write {html}: there is no folder {html.parent}")
    if html.resolve() in {
        path.resolve()
        for path in (nodes, jobs, queues, flavors, kubeconfig, *(config or ()))
        if path
    }:
        fail(f"--html would overwrite {html}, which is an input")
    assumed, every_seed = _duration(assume_runtime), range(seed, seed + seeds)
    try:
        given = {str(path): load(path) for path in config or ()}
        configs = given or {"Berth": load(None)}
        machines = traces.nodes(str(nodes), nodes.read_bytes()) if nodes else ()
        if shares and jobs:
            kept = Workload(jobs.name, machines, ()).keeping(keep_nodes or len(machines))
            pods = traces.pods(str(jobs), jobs.read_bytes())
            pods = tuple(map(on_any_model, pods)) if any_model else pods
            replay_report.fill(kept, pods, configs, inflate, every_seed, html)
            return
        declared = replay_manifests.read(queues, flavors)
        history = traces.history(str(jobs), jobs.read_bytes()) if jobs else None
        if from_cluster:
            from berth.cli.replay_cluster import snapshot

            cluster = snapshot(kubeconfig, context, given)
            configs = cluster.configs
            if jobs and history:
                workloads = [cluster.with_history(jobs.name, history)]
            else:
                workloads = [cluster.present_jobs(assumed)]
        elif jobs and history:
            listed = Workload(jobs.name, machines, history.jobs)
            workloads = [replace(listed, left_out=history.left_out, notes=history.notes)]
        else:
            workloads = list(map(teams.week if mix is Mix.TEAMS else synthetic.mix, every_seed))
        if any_model:
            workloads = [each.with_members(on_any_model) for each in workloads]
        workloads = [quota.with_manifests(each, declared) for each in workloads]
        workloads = [each.keeping(keep_nodes or len(each.nodes)) for each in workloads]
        policies = comparison.policies(
            configs, baselines=baselines, overstate=overstate, moves=moves
        )
        replay_report.compare(zip(every_seed, workloads, strict=True), policies, html)
    except (SetupError, tables.TableError, quota.FlavorError, comparison.NothingToReplay) as error:
        fail(str(error))
    except OSError as error:
        fail(f"{error.filename or html}: {error.strerror}")


def _duration(text: str | None) -> float:
    try:
        return HOUR if text is None else parse_duration(text)
    except ValueError as error:
        fail(f"--assume-runtime: {text!r} {error}")
