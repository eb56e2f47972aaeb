"""The command line's entry point. Each command imports what it needs only when it runs."""

import typer

from berth.cli.run import run
from berth.cli.sandbox import sandbox

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(run)
app.command()(sandbox)


@app.callback()
def berth() -> None:
    """A Kubernetes scheduler for shared batch and GPU clusters."""
