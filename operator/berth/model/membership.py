"""A pod's place in its gang, from all that has a say: the pod, its PodGroup and its workload."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from berth.model.gangs import NO_OPTIONS, Gang, GangOptions, Membership, Path, SubGroup
from berth.model.objects import ObjectRef
from berth.model.pods import Pod, Stated
from berth.model.resources import describe
from berth.model.selectors import matches
from berth.model.settings import Settings
from berth.model.tasks import Reason, ScheduledCondition
from berth.model.topology import TopologyRule
from berth.model.workloads import NO_POSITION, Position, QueuePath, Role, Workload

NO_GANG = (
    "Its gang and topology annotations have no effect, since it is in no gang. "
    "Give it berth.dev/gang and berth.dev/gang-min, or list its owner's kind in gangs.infer."
)


class Owner(NamedTuple):
    """What is known of a pod's workload."""

    workload: Workload | None = None
    parent: Workload | None = None


NO_OWNER = Owner()


class _Invalid(Exception):
    pass


def resolve(
    pod: Pod,
    pod_group: Gang | None,
    owner: Owner,
    settings: Settings,
    first_existing: Callable[[tuple[QueuePath, ...]], str],
) -> Pod:
    """The pod with its gang and queue as they are in force. It may have been resolved before."""
    stated = pod.stated or Stated(pod.gang, pod.queue, pod.problem, pod.warning)
    gang, queue, problem, warning = stated
    ours, options = pod.scheduler in settings.scheduler_names, pod.options
    inferred = ours and is_inferred(pod.position, owner.workload, settings)
    roles = roles_of(pod.position, owner.workload, settings) if inferred else ()
    if roles and pod_group and pod_group.is_basic:
        gang = _infer(pod.position, roles) or gang
    faults, optional_queues = [], pod.optional_queues
    for each in filter(None, owner if ours else ()):
        defines = inferred or each.options.min_member > 0
        if defines or gang:
            options = options.over(each.options)
            problem_there = each.problem or ("" if gang or not inferred else each.roles_problem)
            faults += [f"{each.kind} {each.name}: {problem_there}"] if problem_there else []
        if defines and not (gang and gang.api_group):
            queue = queue or each.queue
            optional_queues += each.optional_queues
    if gang is None and ours:
        gang = _of_owner(pod.position, options) or _infer(pod.position, roles)
    if gang:
        options = options.over(pod_group.options) if pod_group else options
        try:
            gang = _complete(pod, gang, options, pod_group, roles)
        except _Invalid as error:
            faults.append(str(error))
        if pod_group and not gang.api_group:
            queue = queue or pod_group.queue
    elif ours and pod.node and not roles and asks_for_a_gang(pod, owner):
        warning = warning or NO_GANG  # Only now is it certain that no owner will give it one.
    if optional_queues and not (queue or (pod_group and pod_group.queue)):
        queue = first_existing(optional_queues)
    if faults and not problem:
        problem = ScheduledCondition(Reason.INVALID, f"The pod is not valid: {faults[0]}.")
    if (gang, queue, problem, warning) == (pod.gang, pod.queue, pod.problem, pod.warning):
        return pod
    return replace(pod, gang=gang, queue=queue, problem=problem, warning=warning, stated=stated)


def is_inferred(position: Position, workload: Workload | None, settings: Settings) -> bool:
    """Whether the pod's gang is to be inferred, as far as can be told without the workload."""
    kinds = settings.gangs.infer
    if not (kinds and position.owner):
        return False
    if position.owner.kind == "JobSet" and "JobSet" not in kinds and "TrainJob" in kinds:
        return workload is None or bool(workload.parent and workload.parent.kind == "TrainJob")
    return position.owner.kind in kinds


def roles_of(position: Position, workload: Workload | None, settings: Settings) -> tuple[Role, ...]:
    """The roles that run at the same time as the pod's own. Empty if that is not known."""
    roles = workload.roles if workload else position.roles
    own = next((each for each in roles if each.name == position.role), None)
    if own is None:
        return ()
    if position.roles:  # The pod's own size counts: the workload's may be that of a later revision.
        sizes = {each.name: each.replicas for each in position.roles}
        roles = tuple(e._replace(replicas=sizes[e.name], minimum=sizes[e.name]) for e in roles)
    names = settings.scheduler_names
    # A webhook may set the scheduler's name, and then no template shows it.
    named = own.scheduler in names
    return tuple(
        each for each in roles if each.stage == own.stage and (each.scheduler in names or not named)
    )


def _gang_name(owner: ObjectRef, stage: str, run: str) -> str:
    return "/".join(filter(None, (owner.kind.lower(), owner.name, stage, run)))


def earlier_gang(name: str, position: Position) -> str:
    """The name of the gang that this one restarts, or the empty string."""
    if position.earlier_run is None:
        return ""
    return "/".join(filter(None, (name.rpartition("/")[0], position.earlier_run)))


def late_members(leader: Pod, owner: Owner, settings: Settings) -> Iterator[tuple[Pod, Membership]]:
    """The template and the place of each member that is made only once others are bound."""
    assert leader.gang is not None
    if not is_inferred(leader.position, owner.workload, settings):
        return
    roles = roles_of(leader.position, owner.workload, settings)
    for role in (each for each in roles if each.late):
        template = role.template or leader
        options = reduce(GangOptions.over, (e.options for e in owner if e), template.options)
        for number in range(role.minimum):
            unit, index = divmod(number, role.unit_size) if role.unit_size else (None, number)
            if not role.is_late(index):
                continue
            if ranks := leader.position.unit_ranks:
                unit = (role.first_rank + number - ranks[1]) // ranks[0]
            position = leader.position._replace(
                role=role.name, ordinal=index + role.first_ordinal, unit=unit
            )
            pod = replace(template, position=position)
            try:
                yield pod, _complete(pod, leader.gang, options._replace(rank=None), None, roles)
            except _Invalid:
                yield pod, leader.gang._replace(subgroups=(), rank=None)


def asks_for_a_gang(pod: Pod, owner: Owner) -> bool:
    options = (pod.options, *(each.options for each in owner if each))
    return any(each._replace(min_member=0) != NO_OPTIONS for each in options)


def _of_owner(position: Position, options: GangOptions) -> Membership | None:
    """It has the name that Volcano's controller gives the PodGroup, should that run too."""
    if options.min_member < 2 or not position.owner_uid:
        return None
    name, minimum = f"podgroup-{position.owner_uid}", options.min_member
    return Membership(
        name, minimum=minimum, role_minimums=(("", minimum),), workload=position.owner
    )


def _infer(position: Position, roles: tuple[Role, ...]) -> Membership | None:
    if position.owner is None or sum(each.replicas for each in roles) < 2:
        return None
    own = next(each for each in roles if each.name == position.role)
    minimums = {each.name: each.minimum - each.late for each in roles}
    total, (role, count) = sum(minimums.values()), own.counted_as(position.ordinal or 0)
    minimums[role] = count  # That of late pods applies from when the first of them exists.
    return Membership(
        _gang_name(position.owner, own.stage, position.run),
        minimum=max(total, 1),
        role=role,
        role_minimums=tuple((name, count) for name, count in minimums.items() if count),
        workload=position.owner,
    )


def _complete(
    pod: Pod, gang: Membership, options: GangOptions, group: Gang | None, roles: tuple[Role, ...]
) -> Membership:
    position = pod.position
    if options == NO_OPTIONS and position is NO_POSITION and not (group and group.policies):
        return gang
    role = next((each for each in roles if each.name == position.role), None)
    topology = options.topology.over(TopologyRule(position.exclusive))
    gang = gang._replace(topology=topology, restarts=options.restarts)
    subgroups: list[SubGroup] = []

    def nest(subgroup: SubGroup) -> None:
        parent: Path = subgroups[-1].path if subgroups else ()
        subgroups.append(subgroup._replace(path=(*parent, subgroup.path[-1])))

    own_key = pod.namespace, gang.name
    if set(options.linked) - {own_key} and (group or not gang.api_group):
        nest(SubGroup((_link_name(own_key),), _linked_minimum(gang, group), topology))
        gang = _link(gang, own_key, options, group)
    for each in _by_policy(pod, group):
        nest(each)
    scope = (
        position.role
        or gang.role
        or (position.owner.name if position.owner_uid and position.owner else "")
    )
    if options.subgroup or options.subgroup_minimum or options.subgroup_topology:
        # Kueue's podset has no name on the pod unless Kueue admitted it.
        name = options.subgroup or scope or describe(pod.requests)
        nest(SubGroup((name,), options.subgroup_minimum, options.subgroup_topology))
    exclusive = position.unit_exclusive or (role and role.exclusive)
    if position.unit is not None and (exclusive or (role and role.whole_units)):
        size = role.unit_size if role and role.whole_units else 0
        name = f"{'' if position.roles else scope} unit {position.unit}".strip()
        nest(SubGroup((name,), size, TopologyRule(exclusive), optional=size > 0))
    rank, number, scope = _rank(position, options, role, roles, scope)
    for size, rule in options.segments:
        if not (size or (role and role.unit_size)) and any(each.unit_size for each in roles):
            continue  # The units of other roles are the segments.
        name = _segment_name(position, role, size, number, scope)
        nest(
            SubGroup(
                (name,),
                topology=rule,
                is_segment=True,
                size=size or (role.unit_size if role else 0),
            )
        )
    return gang._replace(subgroups=tuple(subgroups), rank=rank)


def _linked_minimum(gang: Membership, group: Gang | None) -> int:
    if group and (group.problem or group.role_minimums):
        raise _Invalid(f"its group: {group.problem or 'minTaskMember cannot be used with groups'}")
    if not (group or gang.minimum):
        raise _Invalid("it starts together with other gangs, but states no minimum of its own")
    return group.minimum if group else gang.minimum


def _link(
    gang: Membership, own: tuple[str, str], options: GangOptions, group: Gang | None
) -> Membership:
    """Gangs that start together are the sub-groups of one. Each must have a member."""
    keys = sorted({own, *options.linked})
    namespace = keys[0][0]
    return Membership(
        "+".join(name if each == namespace else f"{each}/{name}" for each, name in keys),
        minimum=len(keys),
        role=_link_name(own),
        role_minimums=tuple((_link_name(key), 1) for key in keys),
        min_resources=((_link_name(own), tuple(group.min_resources.items())),) if group else (),
        namespace=namespace,
        restarts=gang.restarts,
    )


def _link_name(key: tuple[str, str]) -> str:
    return "/".join(key)


def _by_policy(pod: Pod, group: Gang | None) -> Iterator[SubGroup]:
    for policy in group.policies if group else ():
        if matches(policy.selector, pod.labels) and pod.labels.keys() >= {*policy.label_keys}:
            values = (pod.labels[key] for key in policy.label_keys)
            yield policy.parent
            yield SubGroup((" ".join((policy.name, *values)),), policy.size, policy.topology, True)
            return


def _rank(
    position: Position, options: GangOptions, role: Role | None, roles: tuple[Role, ...], scope: str
) -> tuple[int | None, int | None, str]:
    """The pod's rank; its number among the pods that share segments with it; and their name."""
    if options.rank is not None:
        return options.rank, options.rank, ""
    if position.ordinal is None:
        return None, None, scope
    number = position.ordinal - (role.first_ordinal if role else 0)
    if position.unit is not None and not position.roles:
        if role is None:  # The size of a unit is not known, so no segment spans two.
            return position.unit * 2**20 + number, number, f"{scope} unit {position.unit}"
        number += position.unit * role.unit_size
    roles = roles or position.roles
    role = next((each for each in roles if each.name == position.role), None)
    if role is None or not any(each.first_rank for each in roles):
        return number, number, scope
    # A leader shares the workers' segments unless only one of the templates asks for them.
    shared = len({(each.options.segments, each.options.subgroup) for each in roles}) == 1
    rank = role.first_rank + number
    return (rank, rank, "") if shared else (rank, number, scope)


def _segment_name(
    position: Position, role: Role | None, size: int, number: int | None, scope: str
) -> str:
    if not size and position.unit is not None:
        return f"{'' if position.roles else position.role} segment {position.unit}".strip()
    if not size:
        raise _Invalid("it names a topology for segments, but no berth.dev/segment-size")
    if number is None:
        raise _Invalid("it is in segments, but has neither berth.dev/rank nor an index label")
    return f"{scope} segment {number // size}".strip()
