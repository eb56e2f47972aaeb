"""`berth check`: what would go wrong with a configuration, or in a cluster that Berth took over."""

import re
from pathlib import Path
from typing import Annotated

import typer

from berth.cli import options
from berth.cli.errors import fail

_ACCOUNT = re.compile(r"([a-z0-9][-a-z0-9]*)/([a-z0-9][-a-z0-9.]*)")


def check(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE]...", help="The same as --config.")
    ] = None,
    config: Annotated[
        list[Path] | None, typer.Option(help="A configuration file; one for each pool.")
    ] = None,
    cluster: Annotated[
        bool, typer.Option("--cluster", help="Check the cluster too, although a file is given.")
    ] = False,
    scheduler_name: options.SchedulerNames = None,
    service_account: Annotated[
        str, typer.Option(metavar="NAMESPACE/NAME", help="The account that Berth runs as.")
    ] = "berth-system/berth",
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    ignore: Annotated[
        list[str] | None,
        typer.Option(help="A check, kind, field, label or annotation to leave out; repeatable."),
    ] = None,
    show_all: Annotated[
        bool, typer.Option("--all", help="List every object that has a fault, not the first ten.")
    ] = False,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Check configuration files with no cluster, or a cluster before Berth takes over.

    Exits with 1 if it finds an error.
    """
    from berth.check import findings, pools
    from berth.cli import check_output, check_reading

    paths = list(dict.fromkeys((*(files or ()), *(config or ()))))
    if len(paths) > 1 and scheduler_name:
        fail("--scheduler-name is for one instance: set schedulerNames in each file")
    if not (account := _ACCOUNT.fullmatch(service_account)):
        fail(f"--service-account {service_account} is not NAMESPACE/NAME")
    instances, found = check_reading.read_files(paths, scheduler_name)
    checked = list(map(str, paths))
    # A cluster is not judged by other settings than those that were asked for.
    if (cluster or kubeconfig or context or not paths) and len(instances) == len(paths):
        subject = findings.Subject("ServiceAccount", account[2], account[1])
        target = check_reading.Target(kubeconfig, context, scheduler_name, subject)
        summary, in_cluster = check_reading.read_cluster(target, instances)
        checked.append(summary)
        found += in_cluster
    else:
        found += pools.findings(instances, None)
    every = findings.merged(found)
    kept = [each for each in every if not any(map(each.matches, ignore or ()))]
    report = check_output.Report(kept, len(every) - len(kept), checked)
    if output is options.Format.JSON:
        check_output.as_json(report)
    else:
        check_output.as_text(report, show_all=show_all)
    raise typer.Exit(int(findings.fails(kept, strict=strict)))
