"""Each gang's members by state, so that no event has to go through them all."""

from collections.abc import Collection, Iterator
from enum import IntEnum
from typing import Any, NamedTuple

from berth.model.holds import Hold
from berth.model.pods import Pod
from berth.model.tasks import GangKey, Membership, Task


class MemberState(IntEnum):
    WAITING = 0
    ASSUMED = 1
    RUNNING = 2
    SUCCEEDED = 3
    FAILED = 4
    ABSENT = 5
    """Gated, invalid, another scheduler's to place, or being deleted."""


class Declaration(NamedTuple):
    """The gang's settings, as one member's annotations give them."""

    membership: Membership
    scheduler: str
    deleted: bool


class GangMembers:
    def __init__(self) -> None:
        self._by_state: tuple[dict[str, Task], ...] = tuple({} for _ in MemberState)
        self._roles: dict[tuple[MemberState, str], int] = {}
        self._declarations: dict[Declaration, int] = {}
        self._phases: dict[str, int] = {}

    def in_phase(self, phase: str) -> int:
        """How many are pods in this phase, as the kubelet reports it."""
        return self._phases.get(phase, 0)

    def in_state(self, state: MemberState) -> Collection[Task]:
        return self._by_state[state].values()

    def count(self, state: MemberState, role: str) -> int:
        return self._roles.get((state, role), 0)

    @property
    def size(self) -> int:
        return sum(map(len, self._by_state))

    @property
    def declarations(self) -> Collection[Declaration]:
        return self._declarations.keys()


_NO_MEMBERS = GangMembers()


class GangIndex:
    def __init__(self) -> None:
        self._by_gang: dict[GangKey, GangMembers] = {}
        self._state_by_uid: dict[str, tuple[Task, MemberState]] = {}

    def __iter__(self) -> Iterator[GangKey]:
        return iter(self._by_gang)

    def members(self, key: GangKey) -> GangMembers:
        return self._by_gang.get(key, _NO_MEMBERS)

    def _replace_member(self, uid: str, new: tuple[Task, MemberState] | None) -> None:
        old = self._state_by_uid.pop(uid, None)
        if new:
            self._state_by_uid[uid] = new
        same_task = bool(old and new and old[0] is new[0])
        if same_task and old == new:
            return
        for entry, sign in ((old, -1), (new, 1)):
            if entry:
                self._apply(*entry, sign, declares=not same_task)

    def _apply(self, task: Task, state: MemberState, sign: int, *, declares: bool) -> None:
        key = task.gang_key
        assert key is not None
        assert task.gang is not None
        members = self._by_gang.get(key) or self._by_gang.setdefault(key, GangMembers())
        if sign > 0:
            members._by_state[state][task.uid] = task
        else:
            del members._by_state[state][task.uid]
        _add(members._roles, (state, task.gang.role), sign)
        if declares:
            _add(members._phases, task.phase if isinstance(task, Pod) else "", sign)
            declared = Declaration(task.gang._replace(role=""), task.scheduler, task.terminating)
            _add(members._declarations, declared, sign)
            if not members._declarations:
                del self._by_gang[key]


def member_state(task: Task, hold: Hold | None, *, evicted: bool, ours: bool) -> MemberState:
    if task.succeeded:
        return MemberState.SUCCEEDED
    if isinstance(task, Pod) and task.phase == "Failed":
        return MemberState.FAILED
    if task.running:
        return MemberState.ABSENT if evicted else MemberState.RUNNING
    if not (ours and task.schedulable) or task.problem:
        return MemberState.ABSENT
    return MemberState.ASSUMED if hold and not hold.pipelined else MemberState.WAITING


def _add(counts: dict[Any, int], key: object, sign: int) -> None:
    if count := counts.get(key, 0) + sign:
        counts[key] = count
    else:
        del counts[key]
