"""Each gang's members by sub-group and state, so that no event has to go through them all."""

from collections.abc import Collection, Iterator, KeysView, Mapping
from enum import IntEnum
from typing import Any, Generic, NamedTuple, TypeVar

from berth.model.gangs import GangKey, Membership, Path, SubGroup
from berth.model.holds import Hold
from berth.model.pods import ExpectedMember, Pod
from berth.model.tasks import Task

T = TypeVar("T", Membership, SubGroup)


class MemberState(IntEnum):
    WAITING = 0
    ASSUMED = 1
    RUNNING = 2
    SUCCEEDED = 3
    FAILED = 4
    ABSENT = 5
    """Gated, invalid, another scheduler's to place, or being deleted."""
    EXPECTED = 6
    """It does not exist yet."""


class Member(NamedTuple):
    task: Task
    state: MemberState
    node: str
    """Where it runs or has a hold."""


class Members(Generic[T]):
    """The members of a gang or of one sub-group."""

    def __init__(self) -> None:
        self._by_state: tuple[dict[str, Task], ...] = tuple({} for _ in MemberState)
        self._roles: dict[tuple[MemberState, str], int] = {}
        self._declarations: dict[tuple[T, bool], int] = {}
        """What members say of the group, and whether those members are being deleted."""
        self._schedulers: dict[str, int] = {}
        self._phases: dict[str, int] = {}
        self._nodes: dict[str, int] = {}

    def in_phase(self, phase: str) -> int:
        """How many are pods in this phase, as the kubelet reports it."""
        return self._phases.get(phase, 0)

    def in_state(self, state: MemberState) -> Collection[Task]:
        return self._by_state[state].values()

    def count(self, state: MemberState, role: str) -> int:
        return self._roles.get((state, role), 0)

    @property
    def size(self) -> int:
        """The members that exist."""
        return sum(map(len, self._by_state[: MemberState.EXPECTED]))

    @property
    def schedulers(self) -> Collection[str]:
        return self._schedulers.keys()

    @property
    def nodes(self) -> KeysView[str]:
        """Where they run or have a hold."""
        return self._nodes.keys()

    @property
    def latest_node(self) -> str:
        return next(reversed(self._nodes), "")

    def declared(self, *, or_deleted: bool = False) -> list[T]:
        """What the members say of the group. With `or_deleted`, even if all are being deleted."""
        staying = [each for each, deleted in self._declarations if not deleted]
        return staying or [each for each, _ in self._declarations if or_deleted]

    def _apply(self, member: Member, sign: int) -> None:
        task, state, _ = member
        assert task.gang is not None
        if sign > 0:
            self._by_state[state][task.uid] = task
        else:
            del self._by_state[state][task.uid]
        _add(self._roles, (state, task.gang.role), sign)

    def _declare(self, task: Task, declaration: T, sign: int) -> None:
        if not isinstance(task, ExpectedMember):
            _add(self._declarations, (declaration, task.terminating), sign)
            _add(self._schedulers, task.scheduler, sign)
            _add(self._phases, task.phase if isinstance(task, Pod) else "", sign)


class GangMembers(Members[Membership]):
    def __init__(self) -> None:
        super().__init__()
        self._subgroups: dict[Path, Members[SubGroup]] = {}

    @property
    def subgroups(self) -> Mapping[Path, Members[SubGroup]]:
        return self._subgroups

    def of(self, path: Path) -> Members[Any]:
        return self._subgroups.get(path, _NO_MEMBERS) if path else self


_NO_MEMBERS = GangMembers()


class GangIndex:
    def __init__(self) -> None:
        self._by_gang: dict[GangKey, GangMembers] = {}
        self._by_uid: dict[str, Member] = {}

    def __iter__(self) -> Iterator[GangKey]:
        return iter(self._by_gang)

    def members(self, key: GangKey) -> GangMembers:
        return self._by_gang.get(key, _NO_MEMBERS)

    def _replace_member(self, uid: str, new: Member | None) -> None:
        old = self._by_uid.pop(uid, None)
        if new:
            self._by_uid[uid] = new
        if old and new and old.task is new.task:
            self._move(old, new)
            return
        if old:
            self._apply(old, -1)
        if new:
            self._apply(new, 1)

    def _move(self, old: Member, new: Member) -> None:
        key, gang = new.task.gang_key, new.task.gang
        assert key is not None
        assert gang is not None
        root = self._by_gang[key]
        groups: list[Members[Any]] = [root]
        for each in gang.subgroups:
            groups.append(root._subgroups[each.path])
        for members in groups:
            if old.state is not new.state:
                members._apply(old, -1)
                members._apply(new, 1)
            if old.node:
                _add(members._nodes, old.node, -1)
            if new.node:
                _add(members._nodes, new.node, 1)

    def _apply(self, member: Member, sign: int) -> None:
        key, gang = member.task.gang_key, member.task.gang
        assert key is not None
        assert gang is not None
        root = self._by_gang.get(key) or self._by_gang.setdefault(key, GangMembers())
        for subgroup in gang.subgroups:
            if subgroup.path not in root._subgroups:
                root._subgroups[subgroup.path] = Members()
            _count(root._subgroups, subgroup.path, member, subgroup, sign)
        _count(self._by_gang, key, member, gang._replace(role="", subgroups=(), rank=None), sign)


def _count(groups: dict[Any, Any], key: object, member: Member, said: object, sign: int) -> None:
    members = groups[key]
    members._apply(member, sign)
    members._declare(member.task, said, sign)
    if member.node:
        _add(members._nodes, member.node, sign)
    if not members._roles:
        del groups[key]


def member(task: Task, hold: Hold | None, *, evicted: bool, ours: bool) -> Member:
    node = hold.node if hold else ""
    if isinstance(task, ExpectedMember):
        return Member(task, MemberState.EXPECTED, node)
    if hold:
        state = MemberState.WAITING if hold.pipelined else MemberState.ASSUMED
        return Member(task, MemberState.ABSENT if task.problem else state, node)
    if task.succeeded:
        return Member(task, MemberState.SUCCEEDED, "")
    if isinstance(task, Pod) and task.phase == "Failed":
        return Member(task, MemberState.FAILED, "")
    if task.running and not evicted:
        return Member(task, MemberState.RUNNING, task.node)
    waits = ours and task.schedulable and not task.problem
    return Member(task, MemberState.WAITING if waits else MemberState.ABSENT, "")


def _add(counts: dict[Any, int], key: object, sign: int) -> None:
    if count := counts.get(key, 0) + sign:
        counts[key] = count
    else:
        del counts[key]
