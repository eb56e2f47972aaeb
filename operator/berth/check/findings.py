"""A finding: a fault with its remedy, and the object that has it."""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from fnmatch import fnmatchcase
from typing import NamedTuple

from berth.model.text import natural_order


class Severity(StrEnum):
    ERROR = "error"
    """Berth would not start, would leave a job waiting, or would drop a rule that is in force."""
    WARNING = "warning"


class Check(StrEnum):
    CONFIGURATION = "configuration"
    POOL = "pool"
    CRD = "crd"
    PERMISSION = "permission"
    UNREAD = "unread"
    REFUSED = "refused"
    IGNORED = "ignored"
    QUEUE = "queue"
    DEFAULT_QUEUE = "default-queue"
    RESOURCE = "resource"
    NODE_LABEL = "node-label"
    SCHEDULER_NAME = "scheduler-name"


class Subject(NamedTuple):
    """An object. Where several projects have a kind of one name, `kind` includes the API group."""

    kind: str
    name: str = ""
    namespace: str = ""

    def __str__(self) -> str:
        return f"{self.kind} {'/'.join(filter(None, (self.namespace, self.name)))}".strip()


class Fault(NamedTuple):
    check: Check
    field: str
    message: str
    remedy: str
    severity: Severity = Severity.ERROR

    def warning_if(self, condition: object) -> "Fault":
        return self._replace(severity=Severity.WARNING) if condition else self

    def of(self, subject: Subject, pods: int = 0) -> "Finding":
        return Finding(self, subject, pods)


class Finding(NamedTuple):
    fault: Fault
    subject: Subject
    pods: int = 0
    """How many of the subject's pods have the fault, if it is a fault of pods."""

    def matches(self, pattern: str) -> bool:
        """Whether the pattern names its check, its field, its label or annotation, or its kind."""
        field = self.fault.field
        names = self.fault.check, field, field.partition("[")[2].rstrip("]"), self.subject.kind
        return any(name == pattern or fnmatchcase(name, pattern) for name in names if name)


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """One for each fault and subject, errors first, and those with the same fault together."""
    pods: Counter[tuple[Fault, Subject]] = Counter()
    for fault, subject, count in findings:
        pods[fault, subject] += count
    checks = {each: index for index, each in enumerate(Check)}

    def order(key: tuple[Fault, Subject]) -> tuple[object, ...]:
        fault, (kind, name, namespace) = key
        return fault.severity, checks[fault.check], fault, kind, namespace, natural_order(name)

    return [Finding(*key, pods[key]) for key in sorted(pods, key=order)]


def fails(findings: Iterable[Finding], *, strict: bool) -> bool:
    return any(strict or each.fault.severity is Severity.ERROR for each in findings)
