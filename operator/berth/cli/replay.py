"""`berth replay`: try configurations on a list of jobs, in virtual time and with no cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from berth.cli.errors import fail
from berth.model.text import printable

if TYPE_CHECKING:
    from berth.model.flavors import Flavor
    from berth.model.queues import Queue
    from berth.model.settings import Settings
    from berth.replay.comparison import Comparison, Policy
    from berth.replay.workload import Member, Workload


class Mix(StrEnum):
    SATURATED = "saturated"
    TEAMS = "teams"


def _file(help: str) -> Any:
    return typer.Option(exists=True, dir_okay=False, help=help, show_default=False)


def replay(
    nodes: Annotated[Path | None, _file("The node list, in CSV.")] = None,
    jobs: Annotated[
        Path | None, _file("The job list, in CSV. Without lists: a synthetic mix.")
    ] = None,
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
    from berth.errors import SetupError
    from berth.replay import comparison, page, quota, summary, synthetic, tables, teams, traces
    from berth.replay.workload import Workload
    from berth.service.config import load

    if bool(nodes) != bool(jobs):
        fail("give both --nodes and --jobs, or neither for a synthetic mix")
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
        path.resolve() for path in (nodes, jobs, queues, flavors, *(config or ())) if path
    }:
        fail(f"--html would overwrite {html}, which is an input")
    try:
        configs = {str(path): load(path) for path in config or ()} or {"Berth": load(None)}
        if shares and nodes and jobs:
            listed = Workload(jobs.name, traces.nodes(str(nodes), nodes.read_bytes()), ())
            kept = listed.keeping(keep_nodes or len(listed.nodes))
            pods = traces.pods(str(jobs), jobs.read_bytes())
            _fill(kept, pods, configs, inflate, range(seed, seed + seeds), html)
            return
        policies = comparison.policies(
            configs, baselines=baselines, overstate=overstate, moves=moves
        )
        declared, results = _manifests(queues, flavors), []
        for each in range(seed, seed + seeds):
            if nodes and jobs:
                machines = traces.nodes(str(nodes), nodes.read_bytes())
                workload = Workload(jobs.name, machines, traces.jobs(str(jobs), jobs.read_bytes()))
            else:
                workload = teams.week(each) if mix is Mix.TEAMS else synthetic.mix(each)
            workload = quota.with_manifests(workload, declared)
            result = _compare(workload.keeping(keep_nodes or len(workload.nodes)), policies, each)
            _show([result.workload.name, result.caption()], result.table(), result.legend())
            results.append(result)
        if seeds > 1:
            _show([summary.title(results)], summary.table(results), summary.LEGEND)
        html.write_text(page.page(results), encoding="utf-8", errors="replace")
    except (SetupError, tables.TableError, quota.FlavorError) as error:
        fail(str(error))
    except OSError as error:
        fail(f"{error.filename or html}: {error.strerror}")
    typer.echo(f"The timeline is in {printable(str(html))}.", err=True)


def _manifests(queues: Path | None, flavors: Path | None) -> list["Queue | Flavor"]:
    """Either file may hold both kinds, and both options may name one file."""
    from berth.model.flavors import Flavor

    found: dict[str, Queue | Flavor] = {}
    for path in {each.resolve(): each for each in (queues, flavors) if each}.values():
        values = _read(path)
        if path == flavors and not any(isinstance(each, Flavor) for each in values):
            fail(f"{path} holds no Flavor")
        if not values:
            fail(f"{path} holds no Queue or Flavor")
        for value in values:
            if found.setdefault(value.uid, value) is not value:
                fail(f"{path}: {type(value).__name__} {value.name} is given twice")
    return list(found.values())


def _read(path: Path) -> list["Queue | Flavor"]:
    """Read manifests, or the output of `kubectl get queues,flavors -o yaml`."""
    from berth.kube import kinds
    from berth.model.flavors import Flavor
    from berth.model.queues import Queue
    from berth.service.config import read_yaml

    found: list[Queue | Flavor] = []
    try:
        for document in read_yaml(path):
            for raw in document.get("items", [document]):
                if raw["kind"] in ("Queue", "Flavor"):
                    name = (raw.get("metadata") or {}).get("name")
                    if not (name and isinstance(name, str)):
                        fail(f"{path}: a {raw['kind']} needs text as its metadata.name")
                    uid = f"{raw['apiVersion']} {raw['kind']} {name}"
                    raw["metadata"] |= {"uid": uid, "resourceVersion": "1"}
                    value = kinds.parse(raw)
                    assert isinstance(value, Queue | Flavor)
                    if problem := value.problem or _misspelling(raw):
                        fail(f"{path}: {raw['kind']} {value.name}: {problem}")
                    found.append(value)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        fail(f"{path} holds something that is not a valid manifest ({error!r})")
    return found


def _misspelling(raw: dict[str, Any]) -> str:
    """The first field of one of Berth's own kinds that its CRD does not have."""
    from berth.replay.schema import unknown_fields

    if not raw["apiVersion"].startswith("berth.dev/"):
        return ""
    return next(unknown_fields(raw.get("spec"), _spec_schema(raw["kind"]), "spec"), "")


@cache
def _spec_schema(kind: str) -> Any:
    from berth.sandbox.install import shipped
    from berth.service.config import read_yaml

    [crd] = read_yaml(shipped("crds") / f"{kind.lower()}s.yaml")
    return crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]


def _fill(
    cluster: "Workload",
    pods: Sequence["Member"],
    configs: dict[str, "Settings"],
    inflate: float | None,
    seeds: range,
    html: Path,
) -> None:
    from berth.replay import page, shares, summary

    nodes, capacity = cluster.nodes, shares.capacity(cluster.nodes)
    if not (capacity and shares.asked(pods)):
        fail("--shares needs a node that has a GPU, and a pod that asks for one")
    if large := [node.name for node in nodes if shares.capacity([node]) > shares.MOST_ON_A_NODE]:
        fail(f"node {large[0]} has more GPUs than one ResourceSlice can list")
    offers = [shares.inflated(pods, inflate * capacity, e) for e in seeds] if inflate else [pods]
    rules: list[tuple[str, Callable[[], shares.Rule]]] = [
        ("First fit", partial(shares.Baseline, nodes, best=False)),
        ("Best fit", partial(shares.Baseline, nodes, best=True)),
        *((name, partial(shares.Cycle, nodes, settings)) for name, settings in configs.items()),
    ]
    columns = []
    for name, rule in rules:
        with _progress(name, sum(map(len, offers))) as offered:
            columns.append((name, [shares.fill(nodes, each, rule(), offered) for each in offers]))
    caption, table = shares.caption(nodes, columns[0][1]), shares.table(columns)
    _show([cluster.name, caption], table, summary.LEGEND if len(offers) > 1 else ())
    html.write_text(page.of_table(cluster.name, caption, table), encoding="utf-8", errors="replace")
    typer.echo(f"The table is in {printable(str(html))}.", err=True)


@contextmanager
def _progress(name: str, total: int) -> Iterator[Callable[[], object]]:
    """Shows a bar, and yields the function that advances it."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns()[:2], MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True)) as progress:
        task = progress.add_task(escape(f"{printable(name):20}"), total=total)
        yield partial(progress.advance, task)


def _compare(workload: "Workload", policies: list["Policy"], seed: int) -> "Comparison":
    from berth.replay import quota
    from berth.replay.comparison import Comparison, Outcome
    from berth.replay.simulation import simulate, without_misfits

    warnings = quota.warnings(workload, policies[0].settings)
    for warning in warnings:
        typer.echo(f"berth: warning: {printable(warning)}", err=True)
    workload, misfits = without_misfits(workload, policies[0].settings)
    if not workload.jobs:
        fail(f"no job of {workload.name} fits these nodes and queues, even when they are empty")
    outcomes = []
    for policy in policies:
        with _progress(policy.name, len(workload.jobs)) as finished:
            told = policy.told(workload, seed)
            runs = simulate(told, policy.settings, in_order=policy.in_order, finished=finished)
        outcomes.append(Outcome(policy.name, runs))
    return Comparison(workload, misfits, outcomes, warnings)


def _show(heading: list[str], table: list[list[str]], legend: Sequence[str]) -> None:
    rows = [[printable(cell) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    typer.echo("\n".join(["", *map(printable, heading), ""]))
    for label, *cells in rows:
        typer.echo("   ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]))
    typer.echo("\n".join([*legend, ""]))
