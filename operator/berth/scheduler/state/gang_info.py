"""A gang's members by what has become of them, and what the gang still needs."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from berth.ledger.index.gang_members import GangMembers, MemberState
from berth.ledger.ledger import Ledger
from berth.model.gangs import Gang
from berth.model.pods import GangKey, Pod

STARTED = (MemberState.RUNNING, MemberState.SUCCEEDED)

_NO_MEMBERS = GangMembers()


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

    def count(self, pod: Pod, sign: int = 1) -> None:
        self.members -= sign
        if pod.gang and pod.gang.role in self.roles:
            self.roles[pod.gang.role] -= sign

    def wants(self, pod: Pod) -> bool:
        """Whether this pod would bring the gang closer, leaving places for the missing roles."""
        if not self.roles:
            return self.members > 0
        role = pod.gang.role if pod.gang else ""
        return self.roles.get(role, 0) > 0 or self.members > self._in_roles()

    def is_surplus(self, pod: Pod) -> bool:
        role = pod.gang.role if pod.gang else ""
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

    def members(self, state: MemberState) -> Collection[Pod]:
        return _members(self.ledger, self.key).members[state].values()

    def count(self, *states: MemberState) -> int:
        return sum(len(self.members(each)) for each in states)

    @property
    def running(self) -> list[Pod]:
        return list(self.members(MemberState.RUNNING))

    @property
    def assumed(self) -> list[Pod]:
        return list(self.members(MemberState.ASSUMED))

    @property
    def waiting(self) -> list[Pod]:
        return list(self.members(MemberState.WAITING))

    @property
    def started(self) -> list[Pod]:
        return [*self.members(MemberState.RUNNING), *self.members(MemberState.SUCCEEDED)]

    @property
    def schedulers(self) -> set[str]:
        return {each.scheduler for each in _members(self.ledger, self.key).declarations}

    def missing(self, *also: MemberState) -> MissingMembers:
        """What it lacks beyond the members that have started, and those of these standings."""
        assert self.gang is not None
        states, roles = (*STARTED, *also), _members(self.ledger, self.key).roles
        lacking = {
            role: minimum - sum(roles[each, role] for each in states)
            for role, minimum in self.gang.role_minimums.items()
        }
        return MissingMembers(self.gang.minimum - self.count(*states), lacking)

    @property
    def at_minimum(self) -> bool:
        return self.gang is not None and not self.missing()


def get_gang_info(ledger: Ledger, key: GangKey) -> GangInfo:
    return GangInfo(ledger, key, _resolve_spec(ledger, key))


def _members(ledger: Ledger, key: GangKey) -> GangMembers:
    return ledger.gangs.by_gang.get(key, _NO_MEMBERS)


def _resolve_spec(ledger: Ledger, key: GangKey) -> Gang | None:
    namespace, name = key
    every = _members(ledger, key).declarations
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
