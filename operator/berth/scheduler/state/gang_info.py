"""A gang's definition and its members by state."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from berth.ledger.index.gang_members import GangMembers, Members, MemberState
from berth.ledger.ledger import Ledger
from berth.model.gangs import NO_OPTIONS, Gang, GangKey, GangOptions, Path, SubGroup
from berth.model.objects import ObjectRef
from berth.model.pods import Pod
from berth.model.resources import total
from berth.model.tasks import Task
from berth.model.topology import ANYWHERE, Level, TopologyRule
from berth.scheduler.state.missing_members import Count, MissingMembers

STARTED = (MemberState.RUNNING, MemberState.SUCCEEDED)


@dataclass(slots=True)
class GangInfo:
    """A view that follows the ledger. Counting costs the same whatever the number of members."""

    ledger: Ledger
    key: GangKey
    gang: Gang | None
    """None while the group that the members name does not exist."""
    workload: ObjectRef | None = None

    @property
    def name(self) -> str:
        return "/".join(filter(None, self.key))

    @property
    def index(self) -> GangMembers:
        return self.ledger.gangs.members(self.key)

    @property
    def size(self) -> int:
        return self.index.size

    @property
    def topology(self) -> TopologyRule:
        return self.gang.options.topology if self.gang else ANYWHERE

    def members(self, state: MemberState) -> Collection[Task]:
        return self.index.in_state(state)

    def count(self, *states: MemberState) -> int:
        return _count(self.index, states)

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
    def expected(self) -> list[Task]:
        return list(self.members(MemberState.EXPECTED))

    @property
    def has_placed(self) -> bool:
        """Whether a member is bound, is about to be, or has done its work."""
        return self.count(*STARTED, MemberState.ASSUMED) > 0

    def subgroup(self, path: Path) -> SubGroup | None:
        """As its members declare it. Where they differ, the largest value counts."""
        said = self.index.of(path).declared()
        if len(said) < 2:
            return said[0] if said else None
        topology = _one_rule(each.topology for each in said)
        merged = (
            max(values) for values in zip(*(e._replace(topology=()) for e in said), strict=True)
        )
        return SubGroup._make(merged)._replace(topology=topology)

    def rules(self, task: Task) -> Iterator[tuple[Path, TopologyRule]]:
        """The topology rule of each group that the task is in, outermost first."""
        yield (), self.topology
        for each in task.gang.subgroups if task.gang else ():
            yield each.path, (self.subgroup(each.path) or each).topology

    def missing(self, *also: MemberState) -> MissingMembers:
        """What it lacks beyond the members that have started, and those in these states."""
        assert self.gang is not None
        states, index, gone = (*STARTED, *also), self.index, self._gone()
        missing = MissingMembers(self.gang.minimum - _count(index, states) - sum(gone.values()))
        for role, minimum in self.gang.role_minimums.items():
            present = sum(index.count(each, role) for each in states) + gone.get(role, 0)
            missing.roles[role] = Count(minimum - present)
        if index.subgroups or self.gang.policies:
            missing.add_subgroups(self._subgroup_counts(self.gang, states))
        return missing

    @property
    def at_minimum(self) -> bool:
        if self.gang is None or (self.count(*STARTED) < self.gang.minimum and not self.workload):
            return False
        return not self.missing()

    def _subgroup_counts(self, gang: Gang, states: Collection[MemberState]) -> dict[Path, Count]:
        index = self.index
        declared = {each.parent.path: each.parent for each in gang.policies}
        for path in index.subgroups:
            if (subgroup := self.subgroup(path)) and not subgroup.is_segment:
                declared[path] = subgroup
        return {
            path: Count(
                each.minimum - _count(index.of(path), states), each.optional, each.min_subgroups
            )
            for path, each in declared.items()
        }

    def _gone(self) -> Mapping[str, int]:
        """By role, the members that have done their work and whose pods no longer exist."""
        workload = self.workload and self.ledger.workloads.get_by_key(self.workload)
        if not (workload and self.gang):
            return {}
        return {
            role: max(count - self.index.count(MemberState.SUCCEEDED, role), 0)
            for role, count in workload.finished.items()
            if role in self.gang.role_minimums
        }


def evicted_with(ledger: Ledger, pod: Pod) -> list[Pod]:
    """The pod, or all that runs of its gang if that cannot do without it."""
    if pod.gang_key is None:
        return [pod]
    info = get_gang_info(ledger, pod.gang_key)
    is_spare = info.gang and not info.gang.evicted_whole and info.missing().is_surplus(pod)
    return [pod] if is_spare else info.running


def get_gang_info(ledger: Ledger, key: GangKey) -> GangInfo:
    """The gang as its ReservationSet, its PodGroup or its members define it."""
    namespace, name = key
    if not namespace:
        return GangInfo(ledger, key, _of_set(ledger, name))
    said = ledger.gangs.members(key).declared(or_deleted=True)
    if api_group := max((each.api_group for each in said), default=""):
        gang = ledger.pod_groups.get_by_key((api_group, namespace, name))
        if gang is None:
            return GangInfo(ledger, key, None)
    else:
        roles = dict(sorted(pair for each in said for pair in each.role_minimums))
        minimum = max((each.minimum for each in said), default=0)
        parts = dict(pair for each in said for pair in each.min_resources)
        asked = total(map(dict, parts.values()))
        gang = Gang(uid="", name=name, minimum=minimum, role_minimums=roles, min_resources=asked)
    rule, restarts = _one_rule(each.topology for each in said), any(e.restarts for e in said)
    if rule or restarts:
        options = gang.options.over(GangOptions(rule, restarts=restarts))
        gang = replace(gang, options=options)
    return GangInfo(ledger, key, gang, said[0].workload if said else None)


def _of_set(ledger: Ledger, name: str) -> Gang | None:
    if (owner := ledger.reservations.sets.get_by_key(("berth.dev", "", name))) is None:
        return None
    label = owner.required_topology
    options = GangOptions(TopologyRule(Level(label))) if label else NO_OPTIONS
    return Gang(uid="", name=name, minimum=owner.replicas, options=options)


def _one_rule(rules: Iterable[TopologyRule]) -> TopologyRule:
    given = [each for each in rules if each]
    if len(given) < 2:
        return given[0] if given else ANYWHERE
    return TopologyRule._make(
        max(filter(None, each), default=None) for each in zip(*given, strict=True)
    )


def _count(members: Members[Any], states: Iterable[MemberState]) -> int:
    return sum(len(members.in_state(each)) for each in states)
