"""What the checks are given of a cluster."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from berth.check.findings import Finding, Subject
from berth.check.marks import Marks
from berth.check.pools import Instance
from berth.ledger.ledger import Ledger
from berth.model.objects import Object, ObjectRef
from berth.model.pods import Pod

KUEUE = "Kueue"
"""Stands for the scheduler of Kueue's jobs. It is no valid name, so no pod has it."""
OTHER_SCHEDULERS = ("volcano", "koord-scheduler", "kai-scheduler", "yunikorn", KUEUE)
"""Their pods are judged as if Berth served them."""


class Seen(NamedTuple):
    """An object, with what its parsed value leaves out."""

    subject: Subject
    marks: Marks
    spec: Mapping[str, Any]
    value: Object | None = None
    """None for a kind that Berth does not read."""

    @property
    def kind(self) -> str:
        return self.subject.kind.partition(".")[0]


class SeenPod(NamedTuple):
    pod: Pod
    marks: Marks


class Owned(NamedTuple):
    subject: Subject
    controller: ObjectRef | None


@dataclass
class Survey:
    instances: list[Instance]
    ledger: Ledger
    """It serves all their names and the other schedulers'. Its pods are all taken to be waiting."""
    objects: list[Seen] = field(default_factory=list)
    """Custom resources, workloads, namespaces, nodes and other schedulers' ConfigMaps."""
    pods: dict[str, Marks] = field(default_factory=dict)
    """By the UID of each pod in the ledger."""
    templates: dict[str, list[SeenPod]] = field(default_factory=dict)
    """By the UID of a workload that nothing controls, the pods that it would make."""
    owned: dict[str, Owned] = field(default_factory=dict)
    """By UID, the pods and the workloads."""
    priorities: dict[str, int] = field(default_factory=dict)
    """By the name of each PriorityClass."""
    unread: set[type[Object]] = field(default_factory=set)
    """The kinds of which the ledger may lack objects."""
    findings: list[Finding] = field(default_factory=list)
    """What was found in reading."""

    def top_owner(self, uid: str) -> tuple[str, Subject]:
        """The UID and the name of the last in its chain of controllers."""
        seen = {uid}
        subject, ref = self.owned[uid]
        while ref and ref.uid not in seen:
            seen.add(uid := ref.uid)
            subject, ref = self.owned.get(uid) or (Subject(ref.kind, ref.name, ref.namespace), None)
        return uid, subject
