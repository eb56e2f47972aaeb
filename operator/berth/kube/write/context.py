"""What every writer works with."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Protocol

from berth.kube.client.api import ApiError, Client, Json
from berth.kube.informer.ingest import Ingest
from berth.kube.informer.owners import Owners
from berth.kube.kinds import kind_of
from berth.kube.write.queue import WriteQueue
from berth.model.objects import Object, ObjectRef
from berth.model.pods import Pod
from berth.model.reservations import ReservationTask
from berth.scheduler.scheduler import Scheduler

CONFLICT_SECONDS = 0.05
"""The pause before a write that met a conflict is tried again."""
LONGEST_REQUEST = 90.0
"""Well past the time after which the API server abandons a request."""

_LONGEST_NOTE = 1024
_UNREAD = "application/vnd.kubernetes.protobuf"
"""The reply that costs the API server least."""
_ACTIONS = {"Scheduled": "Binding", "Preempted": "Preempting"}


class WriteMetrics(Protocol):
    def bound(self, pod: Pod, queue: str) -> None: ...

    def bind_failed(self) -> None: ...

    def bind_dry_run(self, *, passed: bool) -> None: ...

    def claims_written(self, operation: str, *, failed: bool) -> None: ...

    def evicted(self, reason: str, queue: str) -> None: ...

    def event_shed(self) -> None: ...
    def published(self, *, failed: bool) -> None: ...
    def forecast(self, seconds: float) -> None: ...


@dataclass
class WriteContext:
    api: Client
    ingest: Ingest
    scheduler: Scheduler
    write_queue: WriteQueue
    metrics: WriteMetrics
    identity: str
    owners: Owners = field(default_factory=Owners)

    def pod(self, uid: str) -> Pod | None:
        """The latest version of a pod in the ledger."""
        return self.ingest.ledger.pods.by_uid.get(uid)

    def has_moved_on(self, target: Object) -> bool:
        """Whether the ledger has a later version of the object, or knows that it is gone."""
        latest = self.ingest.ledger.stores[type(target)].by_uid.get(target.uid)
        return latest is None or latest.version > target.version

    async def resolve_conflict(self, target: Object, error: ApiError) -> None:
        """Return once the ledger shows the change for which a write of this version was refused.

        Any other error is raised again. So is a conflict with no change, which a webhook can give.
        """
        if error.status not in (404, 409):
            raise error
        await asyncio.sleep(CONFLICT_SECONDS)
        if not self.has_moved_on(target):
            await self.ingest.refresh(self.api, target)
        if not self.has_moved_on(target):
            raise error

    def report_result(self, report: Callable[[Scheduler], None]) -> None:
        report(self.scheduler)
        self.ingest.changed.set()

    def event(
        self,
        target: Object | ObjectRef,
        reason: str,
        note: str,
        *,
        warning: bool = False,
        related: Object | None = None,
    ) -> None:
        if isinstance(target, Object):
            target = self.ingest.ledger.reservations.effective.get(target.uid, target)
        if isinstance(target, ReservationTask):  # Its Reservation is gone.
            return
        write = partial(self._write_event, target, related, reason, note, warning, time.time_ns())
        if not self.write_queue.enqueue_event(target.namespace, write):
            self.metrics.event_shed()

    async def _write_event(
        self,
        target: Object | ObjectRef,
        related: Object | None,
        reason: str,
        note: str,
        warning: bool,
        nanos: int,
    ) -> None:
        names = self.ingest.ledger.settings.scheduler_names
        mine = isinstance(target, Pod) and target.scheduler in names
        moment = datetime.fromtimestamp(nanos / 1e9, UTC)
        body = {
            "metadata": {"name": f"{target.name[:200].rstrip('.-')}.{nanos:x}"},
            "eventTime": moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            "type": "Warning" if warning else "Normal",
            "reason": reason,
            "action": _ACTIONS.get(reason, "Scheduling"),
            "note": note.encode()[:_LONGEST_NOTE].decode(errors="ignore"),
            "reportingController": target.scheduler
            if isinstance(target, Pod) and mine
            else names[0],
            "reportingInstance": self.identity[-128:],
            "regarding": _reference(target),
            **({"related": _reference(related)} if related else {}),
        }
        namespace = target.namespace or "default"
        await self.api.send(
            "POST", f"/apis/events.k8s.io/v1/namespaces/{namespace}/events", body, accept=_UNREAD
        )


def _reference(target: Object | ObjectRef) -> Json:
    if isinstance(target, Object):
        kind = kind_of(target)
        target = target.ref._replace(kind=kind.name, api_version=kind.api_version)
    namespace, name, uid, kind_name, api_version, _ = target
    return {
        "apiVersion": api_version,
        "kind": kind_name,
        "namespace": namespace,
        "name": name,
        "uid": uid,
    }
