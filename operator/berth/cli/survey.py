"""`berth nodes`, `berth holds` and `berth queues`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from berth.cli import options
from berth.cli.errors import fail
from berth.cli.options import Format

if TYPE_CHECKING:
    from berth.ledger.ledger import Ledger


def nodes(
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", help="Has no effect, as with kubectl.")
    ] = None,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
    output: options.Output = Format.TEXT,
    scheduler_name: options.SchedulerNames = None,
    config: options.Config = None,
) -> None:
    """Show each node's used, releasing, held and idle room."""
    from berth.cli import as_json, as_text
    from berth.explain import cluster, devices

    ledger = _ledger(kubeconfig, context, scheduler_name, config)
    how = as_json if output is Format.JSON else as_text
    how.nodes(cluster.nodes(ledger), devices.remote(ledger))


def holds(
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", help="Only the holds of this namespace.")
    ] = None,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
    output: options.Output = Format.TEXT,
    scheduler_name: options.SchedulerNames = None,
    config: options.Config = None,
) -> None:
    """Show every hold: for whom, why, and until when."""
    from berth.cli import as_json, as_text
    from berth.explain import cluster

    ledger = _ledger(kubeconfig, context, scheduler_name, config)
    found = [each for each in cluster.holds(ledger) if namespace in (None, each.holder.namespace)]
    (as_json if output is Format.JSON else as_text).holds(found, cluster.windows(ledger))


def queues(
    name: Annotated[
        str | None, typer.Argument(help="One queue, with who uses its quota and who borrows it.")
    ] = None,
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", help="Only the queues that it may use.")
    ] = None,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
    output: options.Output = Format.TEXT,
    scheduler_name: options.SchedulerNames = None,
    config: options.Config = None,
) -> None:
    """Show the tree of queues, with what each has, wants and is entitled to."""
    from berth.cli import as_json, as_text, queue_list
    from berth.cli.reading import Target, read_instances
    from berth.errors import SetupError

    options.check_names(namespace)
    target = Target(kubeconfig, context, scheduler_name, config)
    found = read_instances(target, lambda api, each: queue_list.load(api, each, namespace))
    for note in found.notes:
        typer.echo(f"Note: {note}", err=True)
    how, admits = as_json if output is Format.JSON else as_text, found.ledger.queues.admits
    if name is None:
        how.queues([e for e in found.tree if namespace is None or admits(e.queue.name, namespace)])
        return
    try:
        how.queue_detail(found.detail(name))
    except SetupError as error:
        fail(str(error))


def _ledger(
    kubeconfig: Path | None, context: str | None, names: list[str] | None, config: Path | None
) -> "Ledger":
    from berth.cli.reading import Target, read
    from berth.explain import cluster
    from berth.kube.informer import list_once

    target = Target(kubeconfig, context, names, config)
    ledger = read(
        target, lambda api, settings: list_once.load_ledger(api, settings, for_filters=False)
    )
    if why := list_once.without_devices(ledger):
        typer.echo(f"Note: DRA devices are left out, since {why}.", err=True)
    cluster.recover_holds(ledger)
    return ledger
