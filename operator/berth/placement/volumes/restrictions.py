"""Filters for volumes that pods cannot share, and for each node's drivers and attach limits."""

from collections.abc import Iterator

from berth.ledger.conflicts import UsesClaim, UsesDisk
from berth.ledger.events import ClusterEvent, DriverChanged
from berth.ledger.ledger import Ledger
from berth.model.tasks import Task
from berth.placement.base import FilterFailure, View
from berth.placement.volumes.pvcs import Claims, about

DISK = "node(s) had no available disk"
ONE_POD = (
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode "
    "already in-use by another pod"
)
LIMIT = "node(s) exceed max volume count"


def refusals(ledger: Ledger, task: Task, claims: Claims, view: View) -> Iterator[FilterFailure]:
    pod_counts = ledger.pod_counts
    for disk in task.constraints.disks:
        key = UsesDisk(disk.driver, disk.identity, only_exclusive=not disk.exclusive)
        if (counts := pod_counts.of(key).of(view.obstacles)) is not None:
            yield FilterFailure(DISK, counts > 0, (key,), counts)
    for claim in claims.all:
        if "ReadWriteOncePod" in claim.access_modes:
            user, reason = UsesClaim(claim.namespace, claim.name), about(ONE_POD, claim)
            if (counts := pod_counts.of(user).of(view.obstacles)) is not None:
                yield FilterFailure(reason, ledger.nodes.present, (user,), counts, everywhere=True)
    yield from _missing_drivers(ledger, task, claims)
    yield from _attach_limits(ledger, task, claims, view)


def _missing_drivers(ledger: Ledger, task: Task, claims: Claims) -> Iterator[FilterFailure]:
    storage = ledger.storage
    names = [storage.attached_as(claim)[0] for claim in claims.all] if storage.drivers else []
    for name in dict.fromkeys([*names, *(disk.driver for disk in task.constraints.disks)]):
        if (driver := storage.drivers.get_by_key(name)) and driver.required_on_node:
            reason = f"node(s) didn't have the CSI driver {name} installed"
            events = ClusterEvent.ATTACHMENTS, DriverChanged(name), *claims.wake_events
            yield FilterFailure(reason, storage.without_driver(name), events)


def _attach_limits(
    ledger: Ledger, task: Task, claims: Claims, view: View
) -> Iterator[FilterFailure]:
    storage = ledger.storage
    for driver, volumes in storage.needs(task).members.items():
        full = storage.slots(driver, view.obstacles).exceeded_by(volumes)
        mine = (claim for claim in claims.all if storage.attached_as(claim)[0] == driver)
        reason = about(f"{LIMIT} of {driver}", *mine)
        events = ClusterEvent.CAPACITY_FREED, ClusterEvent.ATTACHMENTS, *claims.wake_events
        yield FilterFailure(reason, full, events, resolvable_by_preemption=full)
