"""A gang's members by state, and what the gang still needs."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from berth.ledger.index.gang_members import MemberState
from berth.ledger.ledger import Ledger
from berth.model.gangs import Gang
from berth.model.pods import Pod
from berth.model.tasks import GangKey, Task

STARTED = (MemberState.RUNNING, MemberState.SUCCEEDED)


@dataclass(slots=True)
class MissingMembers:
    """How many more members are needed, in all and of each role. Negative is a surplus."""

    members: int = 1
    roles: dict[str, int] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self.members > 0 or self._in_roles() > 0

    def __len__(self) -> int:
        return max(self.members, self._in_roles())

    def copy(self) -> "MissingMembers":
        return MissingMembers(self.members, self.roles.copy())

    def count(self, task: Task, sign: int = 1) -> None:
        self.members -= sign
        if task.gang and task.gang.role in self.roles:
            self.roles[task.gang.role] -= sign

    def wants(self, task: Task) -> bool:
        """Whether this pod would bring the gang closer, leaving places for the missing roles."""
        if not self.roles:
            return self.members > 0
        role = task.gang.role if task.gang else ""
        return self.roles.get(role, 0) > 0 or self.members > self._in_roles()

    def is_surplus(self, task: Task) -> bool:
        role = task.gang.role if task.gang else ""
        return self.members < 0 and (role not in self.roles or self.roles[role] < 0)

    def _in_roles(self) -> int:
        return sum(count for count in self.roles.values() if count > 0) if self.roles else 0


@dataclass(slots=True)
class GangInfo:
    """A view that follows the ledger. Counting costs the same whatever the size of the gang."""

    ledger: Ledger
    key: GangKey
    gang: Gang | None
    """None while the group that the members name does not exist."""

    @property
    def name(self) -> str:
        return "/".join(filter(None, self.key))

    @property
    def size(self) -> int:
        return self.ledger.gangs.members(self.key).size

    def members(self, state: MemberState) -> Collection[Task]:
        return self.ledger.gangs.members(self.key).in_state(state)

    def count(self, *states: MemberState) -> int:
        members = self.ledger.gangs.members(self.key)
        return sum(len(members.in_state(each)) for each in states)

    def pods(self, state: MemberState) -> list[Pod]:
        """The members that are pods, each in its latest version."""
        found = (self.ledger.pods.by_uid.get(task.uid) for task in self.members(state))
        return list(filter(None, found))

    @property
    def running(self) -> list[Pod]:
        return self.pods(MemberState.RUNNING)

    @property
    def assumed(self) -> list[Pod]:
        return self.pods(MemberState.ASSUMED)

    @property
    def waiting(self) -> list[Task]:
        return list(self.members(MemberState.WAITING))

    @property
    def schedulers(self) -> set[str]:
        return {each.scheduler for each in self.ledger.gangs.members(self.key).declarations}

    def missing(self, *also: MemberState) -> MissingMembers:
        """What it lacks beyond the members that have started, and those in these states."""
        assert self.gang is not None
        states, members = (*STARTED, *also), self.ledger.gangs.members(self.key)
        lacking = {
            role: minimum - sum(members.count(each, role) for each in states)
            for role, minimum in self.gang.role_minimums.items()
        }
        return MissingMembers(self.gang.minimum - self.count(*states), lacking)

    @property
    def at_minimum(self) -> bool:
        return self.gang is not None and not self.missing()


def get_gang_info(ledger: Ledger, key: GangKey) -> GangInfo:
    return GangInfo(ledger, key, _resolve_spec(ledger, key))


def _resolve_spec(ledger: Ledger, key: GangKey) -> Gang | None:
    """The gang as its ReservationSet, its PodGroup or its members' annotations define it."""
    namespace, name = key
    every = ledger.gangs.members(key).declarations
    staying = [each for each in every if not each.deleted]
    said = [each.membership for each in staying or every]
    required = max((each.required_topology for each in said), default="")
    preferred = max((each.preferred_topology for each in said), default="")
    group = None
    if not namespace:
        if (owner := ledger.reservations.sets.get_by_key(("berth.dev", "", name))) is None:
            return None
        return Gang(
            uid="", name=name, minimum=owner.replicas, required_topology=owner.required_topology
        )
    if api_group := max((each.api_group for each in said), default=""):
        group = ledger.pod_groups.get_by_key((api_group, namespace, name))
        if group is None:
            return None
    base = group or Gang(uid="", name=name, minimum=max((each.minimum for each in said), default=0))
    return replace(
        base,
        required_topology=base.required_topology or required,
        preferred_topology=base.preferred_topology or preferred,
    )
