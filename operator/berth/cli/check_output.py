"""The output of `berth check`. Programs depend on the JSON fields: add to them, and change none."""

import json
from itertools import groupby
from typing import NamedTuple

import typer

from berth.check.findings import Finding, Severity
from berth.model.text import printable

_MOST_LISTED = 10


class Report(NamedTuple):
    findings: list[Finding]
    ignored: int
    checked: list[str]

    def count_of(self, severity: Severity) -> int:
        return sum(each.fault.severity is severity for each in self.findings)


def as_json(report: Report) -> None:
    items = [
        {
            "severity": fault.severity,
            "check": fault.check,
            "kind": subject.kind,
            "namespace": subject.namespace or None,
            "name": subject.name or None,
            "pods": pods or None,
            "field": fault.field,
            "message": fault.message,
            "remedy": fault.remedy,
        }
        for fault, subject, pods in report.findings
    ]
    counts = {f"{each}s": report.count_of(each) for each in Severity}
    more = {"ignored": report.ignored, "checked": report.checked}
    typer.echo(json.dumps({"items": items, **counts, **more}, indent=2))


def as_text(report: Report, *, show_all: bool) -> None:
    """Each fault once, with the objects that have it."""
    lines = []
    for fault, group in groupby(report.findings, key=lambda each: each.fault):
        found = list(group)
        listed = found if show_all else found[:_MOST_LISTED]
        lines += [f"{fault.severity} [{fault.check}] {fault.field}", f"  {fault.message}"]
        lines += (f"    {each.subject}{_pods(each)}" for each in listed)
        if more := len(found) - len(listed):
            lines.append(f"    and {more} more, which --all lists")
        lines += [f"  Remedy: {fault.remedy}", ""]
    counts = [f"{report.count_of(each)} {each}(s)" for each in Severity]
    counts += [f"{report.ignored} left out by --ignore"] if report.ignored else []
    lines += [f"Checked {'; '.join(report.checked)}.", f"{', '.join(counts)}."]
    typer.echo("\n".join(map(printable, lines)))


def _pods(finding: Finding) -> str:
    is_itself = finding.subject.kind == "Pod" and finding.pods == 1
    return f", {finding.pods} pod(s)" if finding.pods and not is_itself else ""
