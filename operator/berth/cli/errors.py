"""Exit a command with a one-line error on standard error."""

from typing import NoReturn

import typer

from berth.model.text import printable


def fail(message: str) -> NoReturn:
    typer.echo(f"berth: {printable(message)}", err=True)
    raise typer.Exit(1)
