"""The command line's entry point. Each command imports what it needs only when it runs."""

from typing import Annotated

import typer

from berth.cli.check import check
from berth.cli.explain import explain
from berth.cli.jobs import jobs
from berth.cli.replay import replay
from berth.cli.run import run
from berth.cli.sandbox import sandbox
from berth.cli.survey import holds, nodes, queues
from berth.cli.usage import usage

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (jobs, explain, nodes, holds, queues, usage, check, run, sandbox, replay):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"berth {version('berth-scheduler')}")
        raise typer.Exit


@app.callback()
def berth(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """A Kubernetes scheduler for shared batch and GPU clusters."""
