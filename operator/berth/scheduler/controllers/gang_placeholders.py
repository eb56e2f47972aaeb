"""Pods that show autoscalers the members of a waiting gang that do not exist yet.

They are there for as long as the gang's leader is `Unschedulable`, and are never bound.
"""

import math
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

from berth.ledger.changes import Changes
from berth.model.gangs import GangKey
from berth.model.pods import ExpectedMember, Pod
from berth.model.resources import total
from berth.model.tasks import Reason, Task
from berth.scheduler.decisions import CreateGangPlaceholders
from berth.scheduler.state.context import Context
from berth.scheduler.state.gang_info import get_gang_info


class GangPlaceholderController:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._wanted: dict[str, dict[str, Task]] = {}
        """By leader and by name, the member that each placeholder stands for."""
        self._leaders: dict[GangKey, str] = {}
        self._denied: dict[str, int] = {}
        """By leader, how many it needs, for those that the bounds keep waiting."""

    def run(self, changes: Changes, gangs: Iterable[GangKey]) -> None:
        context, ledger = self._context, self._context.ledger
        existing = ledger.reservations.placeholders
        if not (context.gangs.expectations or self._leaders or existing.members):
            return
        uids = {uid: None for uid in (*changes.tasks, *changes.reservations) if uid in existing}
        uids |= {uid: None for uid in changes.reservations if uid in self._wanted}
        for key in gangs:
            old, new = self._leaders.pop(key, ""), self._leader(key)
            if new:
                self._leaders[key] = new
            uids |= {uid: None for uid in (old, new) if uid}
        before = self._count()
        # After a restart, those that have placeholders keep them.
        for uid in sorted(uids, key=lambda each: each not in existing):
            if uid not in ledger.reservations.effective:
                self._reconcile(uid)
        for uid, count in list(self._denied.items()) if self._count() < before else ():
            if self._allows(ledger.pods.by_uid.get(uid), count):
                self._reconcile(uid)

    def missing(self, leader: str) -> tuple[str, Task] | None:
        """The name of a placeholder that is still to be made, and its member."""
        wanted, present = self._wanted.get(leader, {}), {e.name for e in self._existing(leader)}
        return next((each for each in wanted.items() if each[0] not in present), None)

    def _leader(self, key: GangKey) -> str:
        expectation = self._context.gangs.expectations.get(key)
        if expectation is None or expectation.is_restart:
            return ""
        gang_info = get_gang_info(self._context.ledger, key)
        waiting = [] if gang_info.has_placed else gang_info.waiting
        leader = min(waiting, key=lambda each: each.name, default=None)
        condition = leader and self._context.sink.condition_of(leader)
        return (
            leader.uid if leader and condition and condition.reason == Reason.UNSCHEDULABLE else ""
        )

    def _reconcile(self, uid: str) -> None:
        context, ledger = self._context, self._context.ledger
        self._wanted.pop(uid, None)
        self._denied.pop(uid, None)
        leader = ledger.pods.by_uid.get(uid)
        if leader and leader.gang_key and self._leaders.get(leader.gang_key) == uid:
            most = math.ceil(ledger.settings.autoscaling.max_placeholders / 4)
            members = _at_most(most, get_gang_info(ledger, leader.gang_key).expected)
            if self._allows(leader, len(members)):
                self._wanted[uid] = {_name(leader, *each): each[1] for each in enumerate(members)}
            else:
                self._denied[uid] = len(members)
        for pod in self._existing(uid):
            ours = ledger.is_responsible_for(pod.scheduler)
            for_a_pod = pod.controller is not None and pod.controller.kind == "Pod"
            if (
                ours
                and for_a_pod
                and pod.deleted is None
                and pod.name not in self._wanted.get(uid, ())
            ):
                context.sink.delete(pod)
        if leader:
            decision = CreateGangPlaceholders(leader) if self.missing(uid) else None
            context.sink.emit_once(leader, CreateGangPlaceholders, decision)

    def _allows(self, leader: Pod | None, count: int) -> bool:
        """No namespace gets more than half, so that none can keep the cluster from growing."""
        most = self._context.ledger.settings.autoscaling.max_placeholders
        members = (member for each in self._wanted.values() for member in each.values())
        own = sum(each.namespace == leader.namespace for each in members) if leader else most
        return self._count() + count <= most and own + count <= math.ceil(most / 2)

    def _count(self) -> int:
        return sum(map(len, self._wanted.values()))

    def _existing(self, leader: str) -> list[Pod]:
        ledger = self._context.ledger
        return [ledger.pods.by_uid[uid] for uid in ledger.reservations.placeholders[leader]]


def _at_most(most: int, members: Sequence[Task]) -> Sequence[Task]:
    """Shares of `minResources` are joined, so that the sum stays the same. Others are left out."""
    if not (
        0 < most < len(members) and isinstance(members[0], ExpectedMember) and members[0].is_share
    ):
        return members[:most]
    size = math.ceil(len(members) / most)
    parts = (members[start : start + size] for start in range(0, len(members), size))
    return [
        replace(each[0], requests=total(e.stated_requests for e in each), devices=None)
        for each in parts
    ]


def _name(leader: Pod, number: int, member: Task) -> str:
    """It changes with the member's size, since a pod's cannot."""
    digest = zlib.crc32(repr((leader.uid, sorted(member.stated_requests.items()))).encode())
    return f"{leader.name[:32].rstrip('.-')}-placeholder-{digest:08x}-{number}"
