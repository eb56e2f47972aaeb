"""`berth explain`: why a pod waits, or what would become of a manifest."""

from pathlib import Path
from typing import Annotated

import typer

from berth.cli import options
from berth.cli.errors import fail


def explain(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="POD | KIND/NAME", help="Such as job/train, gang/train or queue/vision."
        ),
    ] = None,
    filename: Annotated[
        list[Path] | None,
        typer.Option(
            "--filename",
            "-f",
            help="Manifests that are not applied yet: a file, a folder, or - for standard input.",
        ),
    ] = None,
    namespace: options.Namespace = None,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
    output: options.Output = options.Format.TEXT,
    scheduler_name: options.SchedulerNames = None,
    config: options.Config = None,
) -> None:
    """Say why a pod or a job waits, or what would become of the pods in a file."""
    if (name is None) == (not filename):
        fail("explain takes either the name of a pod, KIND/NAME or -f FILE")

    from berth.cli import as_json, as_text, drafts, questions
    from berth.cli.reading import Target

    target = Target(kubeconfig, context, scheduler_name, config)
    if name is None:
        answer = drafts.for_files(target, filename or [], namespace)
    else:
        answer = questions.for_name(target, name, namespace)
    (as_json if output is options.Format.JSON else as_text).explanations(answer)
