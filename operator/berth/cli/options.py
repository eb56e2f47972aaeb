"""The options that the commands which read a cluster have in common, spelt as kubectl's are."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from berth.cli.errors import fail

_NAME = re.compile(r"[a-z0-9](?:[-.a-z0-9]*[a-z0-9])?")


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


Namespace = Annotated[
    str | None, typer.Option("--namespace", "-n", help="Default: the context's namespace.")
]
Context = Annotated[str | None, typer.Option(help="A context of the kubeconfig.")]
Kubeconfig = Annotated[
    Path | None, typer.Option(help="Default: KUBECONFIG, ~/.kube/config, the pod's account.")
]
Output = Annotated[Format, typer.Option("--output", "-o", help="JSON is for programs.")]
SchedulerNames = Annotated[
    list[str] | None, typer.Option(help="Repeatable. Default: those of the running Berth.")
]
Config = Annotated[
    Path | None,
    typer.Option(help="A configuration file. Default: the running Berth's configuration."),
]


def check_names(*names: str | None, hint: str = "") -> None:
    """They become parts of a request's path."""
    for each in names:
        if each is not None and not _NAME.fullmatch(each):
            fail(f"{each!r} is not a name that an object can have{hint}")
