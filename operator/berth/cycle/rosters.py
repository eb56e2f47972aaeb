"""A gang's members by what has become of them, and what the gang still needs."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from berth.ledger.ledger import Ledger
from berth.model.gangs import Gang
from berth.model.pods import GangKey, Pod


@dataclass(slots=True)
class Roster:
    key: GangKey
    gang: Gang | None = None
    """None while the group that the members name does not exist."""
    running: list[Pod] = field(default_factory=list)
    succeeded: list[Pod] = field(default_factory=list)
    failed: list[Pod] = field(default_factory=list)
    assumed: list[Pod] = field(default_factory=list)
    waiting: list[Pod] = field(default_factory=list)

    @property
    def name(self) -> str:
        return "/".join(filter(None, self.key))

    @property
    def started(self) -> list[Pod]:
        return self.running + self.succeeded

    def shortfall(self, members: Iterable[Pod]) -> "Need":
        assert self.gang is not None
        need = Need(self.gang.minimum, Counter(self.gang.role_minimums))
        for pod in members:
            need.count(pod)
        return need

    @property
    def at_minimum(self) -> bool:
        return self.gang is not None and not self.shortfall(self.started)


@dataclass(slots=True)
class Need:
    """How many more members are needed, in all and of each role. Negative is a surplus."""

    members: int = 1
    roles: Counter[str] = field(default_factory=Counter)

    def __bool__(self) -> bool:
        return len(self) > 0

    def __len__(self) -> int:
        return max(self.members, sum(count for count in self.roles.values() if count > 0), 0)

    def copy(self) -> "Need":
        return Need(self.members, self.roles.copy())

    def count(self, pod: Pod, sign: int = 1) -> None:
        self.members -= sign
        if pod.gang and pod.gang.role in self.roles:
            self.roles[pod.gang.role] -= sign

    def wants(self, pod: Pod) -> bool:
        """Whether this pod would bring the gang closer, leaving places for the missing roles."""
        if not self.roles:
            return self.members > 0
        role = pod.gang.role if pod.gang else ""
        return self.roles[role] > 0 or self.members > (+self.roles).total()

    def spares(self, pod: Pod) -> bool:
        role = pod.gang.role if pod.gang else ""
        return self.members < 0 and (role not in self.roles or self.roles[role] < 0)


def roster(ledger: Ledger, key: GangKey) -> Roster:
    result = Roster(key)
    members = [pod for pod in map(ledger.task, ledger.members[key]) if pod]
    for pod in members:
        if pod.phase == "Succeeded":
            # A member that was told to stop and exited cleanly has not done its work.
            if pod.deleted is None or pod.template:
                result.succeeded.append(pod)
        elif pod.finished:
            result.failed.append(pod)
        elif pod.running:
            if pod.uid not in ledger.evictions:
                result.running.append(pod)
        elif ledger.waits(pod) and not pod.problem:
            hold = ledger.holds.get(pod.uid)
            (result.assumed if hold and not hold.pipelined else result.waiting).append(pod)
    result.gang = _declared(ledger, key, [pod for pod in members if pod.deleted is None] or members)
    return result


def _declared(ledger: Ledger, key: GangKey, members: list[Pod]) -> Gang | None:
    namespace, name = key
    said = {
        pod.gang._replace(role="") if pod.gang.role else pod.gang for pod in members if pod.gang
    }
    required = max((each.required_topology for each in said), default="")
    preferred = max((each.preferred_topology for each in said), default="")
    group = None
    if not namespace:
        if (owner := ledger.reserved.sets.named(("berth.dev", "", name))) is None:
            return None
        return Gang(
            uid="", name=name, minimum=owner.replicas, required_topology=owner.required_topology
        )
    if api_group := max((each.group for each in said), default=""):
        group = ledger.groups.named((api_group, namespace, name))
        if group is None:
            return None
    base = group or Gang(uid="", name=name, minimum=max((each.minimum for each in said), default=0))
    return replace(
        base,
        required_topology=base.required_topology or required,
        preferred_topology=base.preferred_topology or preferred,
    )
