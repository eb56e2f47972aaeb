"""The options that the commands which read a cluster have in common, spelt as kubectl's are."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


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
    list[str] | None, typer.Option(help="As given to `berth run`; repeatable. Default: berth.")
]
Config = Annotated[Path | None, typer.Option(help="The configuration file that Berth runs with.")]
