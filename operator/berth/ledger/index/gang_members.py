"""Each gang's members by what has become of them, so that no event has to go through them all."""

from collections import Counter
from enum import IntEnum
from typing import NamedTuple

from berth.ledger.holds import Hold
from berth.model.pods import GangKey, Membership, Pod


class MemberState(IntEnum):
    WAITING = 0
    ASSUMED = 1
    RUNNING = 2
    SUCCEEDED = 3
    FAILED = 4
    ABSENT = 5
    """Gated, invalid, another scheduler's to place, or on its way out."""


class Declaration(NamedTuple):
    """What a member says of its gang."""

    membership: Membership
    scheduler: str
    deleted: bool


class GangMembers:
    def __init__(self) -> None:
        self.members: tuple[dict[str, Pod], ...] = tuple({} for _ in MemberState)
        self.roles: Counter[tuple[MemberState, str]] = Counter()
        self.declarations: Counter[Declaration] = Counter()


class GangIndex:
    def __init__(self) -> None:
        self.by_gang: dict[GangKey, GangMembers] = {}
        self.state_by_uid: dict[str, tuple[Pod, MemberState]] = {}

    def replace_member(
        self, uid: str, pod: Pod | None, hold: Hold | None, *, evicted: bool, waits: bool
    ) -> None:
        old = self.state_by_uid.pop(uid, None)
        new = (pod, _member_state(pod, hold, evicted, waits)) if pod and pod.gang else None
        if new:
            self.state_by_uid[uid] = new
        same_pod = bool(old and new and old[0] is new[0])
        if same_pod and old == new:
            return
        for place, sign in ((old, -1), (new, 1)):
            if place:
                self._apply(*place, sign, declares=not same_pod)

    def _apply(self, pod: Pod, state: MemberState, sign: int, *, declares: bool) -> None:
        key = pod.gang_key
        assert key is not None
        assert pod.gang is not None
        members = self.by_gang.get(key) or self.by_gang.setdefault(key, GangMembers())
        if sign > 0:
            members.members[state][pod.uid] = pod
        else:
            del members.members[state][pod.uid]
        role = state, pod.gang.role
        members.roles[role] += sign
        if not members.roles[role]:
            del members.roles[role]
        if declares:
            said = Declaration(pod.gang._replace(role=""), pod.scheduler, pod.deleted is not None)
            members.declarations[said] += sign
            if not members.declarations[said]:
                del members.declarations[said]
            if not members.declarations:
                del self.by_gang[key]


def _member_state(pod: Pod, hold: Hold | None, evicted: bool, waits: bool) -> MemberState:
    if pod.phase == "Succeeded":
        # A member that was told to stop and exited cleanly has not done its work.
        return MemberState.SUCCEEDED if pod.deleted is None or pod.template else MemberState.ABSENT
    if pod.finished:
        return MemberState.FAILED
    if pod.running:
        return MemberState.ABSENT if evicted else MemberState.RUNNING
    if not waits or pod.problem:
        return MemberState.ABSENT
    return MemberState.ASSUMED if hold and not hold.pipelined else MemberState.WAITING
