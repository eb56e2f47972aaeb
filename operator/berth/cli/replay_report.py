"""Running the replays that `berth replay` asks for, and showing their progress and results."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import typer
from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

from berth.cli.errors import fail
from berth.model.settings import Settings
from berth.model.text import printable
from berth.replay import comparison, left_out, page, shares, summary
from berth.replay.comparison import Policy
from berth.replay.workload import Member, Workload


def compare(
    workloads: Iterable[tuple[int, Workload]], policies: Sequence[Policy], html: Path
) -> None:
    """Each workload comes with its seed."""
    results = []
    for seed, workload in workloads:
        results.append(result := comparison.compare(workload, policies, seed, _progress))
        for warning in result.warnings:
            _warn(warning)
        heading = [workload.name, result.caption(), *workload.notes]
        if omissions := result.omissions():
            heading += ["", omissions[0], *(f"  {line}" for line in omissions[1:])]
        _show(heading, result.table(), result.legend())
        if recorded := result.recorded_waits():
            _show([comparison.RECORDED_TITLE], recorded, [comparison.RECORDED_LEGEND])
    if len(results) > 1:
        _show([summary.title(results)], summary.table(results), summary.LEGEND)
    html.write_text(page.page(results), encoding="utf-8", errors="replace")
    typer.echo(f"The timeline is in {printable(str(html))}.", err=True)


def fill(
    cluster: Workload,
    pods: Sequence[Member],
    configs: dict[str, Settings],
    inflate: float | None,
    seeds: range,
    html: Path,
) -> None:
    nodes, capacity = cluster.nodes, shares.capacity(cluster.nodes)
    if not (capacity and shares.asked(pods)):
        fail("--shares needs a node that has a GPU, and a pod that asks for one")
    if large := [node.name for node in nodes if shares.capacity([node]) > shares.MOST_ON_A_NODE]:
        fail(f"node {large[0]} has more GPUs than one ResourceSlice can list")
    if not cluster.models and (named := [pod for pod in pods if pod.models]):
        _warn(f"{left_out.of_pod(cluster, named[0])}. Pods that are never placed: {len(named)}.")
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
    columns = *Progress.get_default_columns()[:2], MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True)) as progress:
        task = progress.add_task(escape(f"{printable(name):20}"), total=total)
        yield partial(progress.advance, task)


def _show(heading: list[str], table: list[list[str]], legend: Sequence[str]) -> None:
    rows = [[printable(cell) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    typer.echo("\n".join(["", *map(printable, heading), ""]))
    for label, *cells in rows:
        typer.echo("   ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]))
    typer.echo("\n".join([*legend, ""]))


def _warn(text: str) -> None:
    typer.echo(f"berth: warning: {printable(text)}", err=True)
