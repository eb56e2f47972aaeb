"""The members of a gang that do not exist yet: their sizes, rules and places."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from berth.ledger.devices import needs
from berth.ledger.ledger import Ledger
from berth.model import membership
from berth.model.constraints import Constraints, NodeRules, Toleration
from berth.model.gangs import Membership
from berth.model.holds import Hold, TaskStatus
from berth.model.pods import ExpectedMember, Pod
from berth.model.resources import (
    CPU,
    MILLI,
    PODS,
    Resources,
    excess,
    grain,
    is_extended,
    round_down,
    total,
)
from berth.model.tasks import Timing
from berth.model.times import NEVER
from berth.placement import eligibility
from berth.scheduler.planning import reservation_match
from berth.scheduler.planning.job import Job

_MOST_EXPECTED = 1024
"""One pod can ask for them all, so this bounds what it costs."""
_FEW_SHARES = 32
_LEAST_SHARE, _CORE = 250, 1000


def followers(ledger: Ledger, job: Job) -> list[ExpectedMember]:
    """Those that the job's members will bring once they run, by its workload or `minResources`."""
    needed = [task for task in job.needed() if isinstance(task, Pod)]
    if not (needed and job.gang_info and job.gang):
        return []
    leader = min(needed, key=lambda pod: pod.name)
    rest = excess(job.gang.min_resources, total(pod.requests for pod in needed))
    if not (job.gang_info.workload or rest.keys() - {PODS}):
        return []
    present = {
        (e.position.role, e.position.unit, e.position.ordinal)
        for e in job.members
        if isinstance(e, Pod)
    }
    late = membership.late_members(leader, ledger.owner_of(leader), ledger.settings)
    coming = (
        (pod, gang)
        for pod, gang in late
        if (pod.position.role, pod.position.unit, pod.position.ordinal) not in present
    )
    members = [
        like(leader, number, replace(pod, constraints=_as_admitted(ledger, leader, pod)), gang)
        for number, (pod, gang) in enumerate(islice(coming, _MOST_EXPECTED))
    ]
    return [needs.resolve(ledger, each) for each in members] or list(
        _shares(ledger, leader, needed, rest)
    )


def _as_admitted(ledger: Ledger, leader: Pod, template: Pod) -> Constraints:
    """A template lacks the tolerations that admission adds, and its controller's labels."""
    rules, selects = template.constraints, ledger.pod_counts.selects
    devices = (Toleration(name, "Exists") for name in template.requests if is_extended(name))
    tolerations = (*rules.nodes.tolerations, *leader.constraints.nodes.tolerations, *devices)
    known = (
        term
        for term in rules.affinity
        if selects(term.pods, template) or selects(term.pods, leader)
    )
    return replace(
        rules, nodes=rules.nodes._replace(tolerations=tolerations), affinity=tuple(known)
    )


def like(leader: Pod, number: int, model: Pod, gang: Membership | None) -> ExpectedMember:
    """A member with the model's size, rules and place, and the leader's queue and priority."""
    assert gang is not None
    # Only the members that exist say what a sub-group's minimum is.
    subgroups = (each._replace(minimum=0, optional=False) for each in gang.subgroups)
    lasting = tuple(each for each in model.constraints.claims if not each.ephemeral)
    return ExpectedMember(
        uid=f"{leader.uid}-{number}",
        name=model.name if model.uid else f"{model.name}-{model.position.ordinal or 0}",
        namespace=model.namespace,
        requests=model.stated_requests,
        claim_refs=model.claim_refs,
        labels=model.labels,
        controllers=model.controllers,
        reservation_affinity=model.reservation_affinity,
        constraints=replace(model.constraints, claims=lasting),
        gang=gang._replace(role="", subgroups=tuple(subgroups)),
        created=leader.created,
        scheduler=leader.scheduler,
        priority=leader.priority,
        can_preempt=leader.can_preempt,
        queue=leader.queue,
        timing=Timing(deadline=leader.timing.deadline, max_runtime=leader.timing.max_runtime),
    )


def sized(
    leader: Pod, number: int, requests: Resources, rules: NodeRules, *, is_share: bool
) -> ExpectedMember:
    """A member of which only the size and the nodes are known."""
    assert leader.gang is not None
    model = Pod(
        uid="-",
        name=leader.gang.name,
        namespace=leader.namespace,
        requests=requests,
        constraints=Constraints(rules),
    )
    member = like(leader, number, model, leader.gang._replace(subgroups=(), rank=None))
    return replace(member, is_sized=True, is_share=is_share)


def _shares(
    ledger: Ledger, leader: Pod, needed: list[Pod], rest: Resources
) -> Iterator[ExpectedMember]:
    """Cut what `minResources` has beyond the members that exist into parts that fit on nodes."""
    sources = reservation_match.matching_reservations(ledger, leader)
    reserved = total(
        ledger.charges[each.ref.uid].from_future for each in sources if not each.terms.once
    )
    pods, rest = (
        rest.get(PODS, 0),
        excess(rest, excess(reserved, total(e.requests for e in needed))),
    )
    rest.pop(PODS, None)
    workload = ledger.owner_of(leader).workload
    role = next((each for each in workload.roles if each.late), None) if workload else None
    rules = (
        role.template.constraints.nodes if role and role.template else _rules(ledger, leader, rest)
    )
    devices = min((-(-n // MILLI) for name, n in rest.items() if is_extended(name)), default=0)
    steps = {name: grain(name, amount) for name, amount in rest.items()}
    if count := min((role.late if role else pods) or devices, _MOST_EXPECTED):
        size: Resources = {name: round_down(n // count, steps[name]) for name, n in rest.items()}
    else:
        count, size = _in_small_parts(rest)
    left = excess(rest, {name: amount * count for name, amount in size.items()})
    # The devices that do not divide go one to a part. Other remainders are too small to matter.
    for number in range(count):
        extra = {k: steps[k] for k, n in left.items() if is_extended(k) and number * steps[k] < n}
        if requests := total((size, extra)):
            yield sized(leader, number, requests, rules, is_share=True)


def _in_small_parts(rest: Resources) -> tuple[int, Resources]:
    """Parts of a quarter core, doubled while they are many, divide the usual nodes exactly."""
    cpu, part = rest.get(CPU, 0), _LEAST_SHARE
    while cpu > part * (_FEW_SHARES if part < _CORE else _MOST_EXPECTED):
        part *= 2
    if cpu < part:
        count = 1 if cpu else _FEW_SHARES
        return count, {name: amount // count for name, amount in rest.items()}
    return cpu // part, {name: math.floor(amount * part / cpu) for name, amount in rest.items()}


def _rules(ledger: Ledger, leader: Pod, rest: Resources) -> NodeRules:
    """The leader's own, unless none of its nodes has a device that the others need."""
    rules, nodes = leader.constraints.nodes, ledger.nodes
    usable = eligibility.eligible(ledger, rules)
    for name in filter(is_extended, rest.keys() - leader.requests.keys()):
        if not nodes.column(name).allocatable[usable].any():
            having = (each.node for each in nodes if each.node and name in each.allocatable)
            keys = {taint.key for node in having for taint in node.taints} | {name}
            lasting = sorted(key for key in keys if not key.startswith("node.kubernetes.io/"))
            return NodeRules(tolerations=tuple(Toleration(key, "Exists") for key in lasting))
    return rules


def as_promise(ledger: Ledger, hold: Hold, old: Hold | None) -> Hold:
    """An expected member is never bound, so its hold is a promise even on idle room."""
    since = old.since if old and old.node == hold.node else ledger.now
    return Hold(
        hold.allocation._replace(borrowed_until=NEVER), TaskStatus.PIPELINED, since, hold.cause
    )
