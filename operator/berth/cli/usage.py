"""`berth usage`: the resource-hours that each queue has used."""

import csv
import sys
import time
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from berth.cli import options
from berth.cli.errors import fail
from berth.model.resources import in_base_units
from berth.model.text import printable
from berth.model.times import parse_duration

if TYPE_CHECKING:
    from berth.explain.usage import UsageReport


class UsageFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    CSV = "csv"


def usage(
    since: Annotated[
        str, typer.Option(help="How far back, such as 7d. The whole first day counts, in UTC.")
    ] = "7d",
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", help="Has no effect, as with kubectl.")
    ] = None,
    context: options.Context = None,
    kubeconfig: options.Kubeconfig = None,
    output: Annotated[
        UsageFormat, typer.Option("--output", "-o", help="The output's format.")
    ] = UsageFormat.TEXT,
) -> None:
    """Show the resource-hours that each queue has used, by flavor."""
    from berth.cli import as_json, as_text
    from berth.cli.reading import Target, read
    from berth.explain.usage import report
    from berth.kube.informer import list_once

    try:
        seconds = parse_duration(since)
    except ValueError:
        fail(f"--since {printable(since)} is not a duration such as 7d or 36h")
    records = read(Target(kubeconfig, context, None, None), lambda api, _: list_once.usage(api))
    for each in records:
        if each.problem:
            typer.echo(printable(f"Usage {each.name} is left out: {each.problem}."), err=True)
    now = time.time()
    found = report(records, now - seconds, now)
    formats = {UsageFormat.JSON: as_json.usage, UsageFormat.CSV: _as_csv}
    formats.get(output, as_text.usage)(found)


def _as_csv(found: "UsageReport") -> None:
    """A column for each resource."""
    names = sorted({name for each in found.items for name in each.hours})
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["queue", "flavor", *map(_cell, names)])
    for queue, flavor, hours in found.items:
        amounts = (f"{in_base_units(name, hours.get(name, 0)):.6f}" for name in names)
        writer.writerow([_cell(queue), _cell(flavor), *amounts])


def _cell(text: str) -> str:
    """A spreadsheet must not take a name for a formula."""
    text = printable(text)
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text
