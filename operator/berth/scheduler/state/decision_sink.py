"""Collects a cycle's decisions, and leaves out those that were made already."""

from collections.abc import Hashable
from dataclasses import replace

from berth.ledger.ledger import Ledger
from berth.model.objects import CustomObject, Object
from berth.model.pods import Pod
from berth.model.record import NO_RECORD
from berth.model.reservations import Reservation
from berth.model.tasks import Reason, ScheduledCondition, Task
from berth.scheduler.decisions import (
    Decision,
    Delete,
    Event,
    PodStatus,
    Status,
    UpdatePodCondition,
    WriteStatus,
)


class DecisionSink:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._decisions: list[Decision] = []
        self._emitted: dict[str, dict[Hashable, object]] = {}
        """By object and subject, the last write that was asked for."""
        self._warnings: dict[str, str] = {}
        self.statuses: dict[str, PodStatus] = {}
        """What each waiting task should show."""

    def take(self) -> list[Decision]:
        decisions, self._decisions = self._decisions, []
        return decisions

    def emit(self, decision: Decision) -> None:
        self._decisions.append(decision)

    def emit_once(self, about: Object, subject: Hashable, decision: Decision | None) -> None:
        """Ask for a write, unless the same was last asked of this version. None asks for none."""
        emitted, entry = self._emitted.setdefault(about.uid, {}), (about.version, decision)
        if decision is None:
            emitted.pop(subject, None)
        elif emitted.get(subject) != entry:
            emitted[subject] = entry
            self.emit(decision)

    def delete(self, target: Object) -> None:
        self.emit_once(target, Delete, Delete(target))

    def write_status(self, target: CustomObject, status: Status) -> None:
        self.emit_once(target, WriteStatus, WriteStatus(target, status))

    def warn(self, pod: Pod) -> None:
        """Give a pod's warning as an event, once."""
        self.warn_once(pod, "InvalidAnnotation", pod.warning)

    def warn_once(self, target: Object, reason: str, message: str) -> None:
        """Give an event unless the object's last said the same. An empty message gives none."""
        if not message:
            self._warnings.pop(target.uid, None)
        elif self._warnings.get(target.uid) != message:
            self._warnings[target.uid] = message
            self.emit(Event(target, reason, message))

    def warn_of_problem(self, target: CustomObject) -> None:
        """For a kind that has no status of Berth's to say it in."""
        if target.problem and self._ledger.settings.primary:
            message = f"Berth reads nothing from it: {target.problem}."
            self.emit_once(target, Event, Event(target, "Invalid", message))

    def condition_of(self, task: Task) -> ScheduledCondition | None:
        status = self._status_of(task.uid)
        return status.condition if status else None

    def set_status(self, task: Task, status: PodStatus) -> bool:
        """Say why a task waits. Returns whether its condition changes."""
        old = self._status_of(task.uid)
        self.statuses[task.uid] = status
        changed = old is None or old.condition != status.condition
        if isinstance(task, Pod):
            # A writer changes the record alone before a Binding, which may then have failed.
            shown = self._ledger.pods.by_uid.get(task.uid, task)
            if old != status or (
                shown.record != status.record and shown.condition == status.condition
            ):
                self.emit(UpdatePodCondition(task, status))
        elif changed:
            self._set_scheduled(self._ledger.reservations.effective[task.uid], status.condition)
        return changed

    def forget(self, uid: str) -> None:
        """The object is gone."""
        self._emitted.pop(uid, None)
        self._warnings.pop(uid, None)

    def _status_of(self, uid: str) -> PodStatus | None:
        """The last that was asked for, or else what the task shows."""
        if status := self.statuses.get(uid):
            return status
        task = self._ledger.task(uid)
        if task is None or task.condition is None:
            return None
        return PodStatus(task.condition, task.record if isinstance(task, Pod) else NO_RECORD)

    def _set_scheduled(self, reservation: Reservation, condition: ScheduledCondition) -> None:
        reason, message, node = condition
        now = self._ledger.now
        status = reservation.status.with_condition(now, "Scheduled", False, reason, message)
        self._ledger.assume_status(reservation.uid, replace(status, nominated=node))
        if reason != Reason.PIPELINED:
            self.emit(Event(reservation, "FailedScheduling", message))
