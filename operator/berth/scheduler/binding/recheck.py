"""Checking an assumed pod again, since others may have changed its node while it waited."""

from berth.ledger.devices.window import ACTUAL
from berth.ledger.index.gang_members import MemberState
from berth.ledger.ledger import Ledger
from berth.ledger.transaction import excluding
from berth.model.gangs import Path
from berth.model.holds import Hold, TaskStatus
from berth.model.pods import Pod
from berth.model.resources import total
from berth.model.times import NEVER
from berth.placement import domains
from berth.placement.devices import held
from berth.placement.domains import Domains
from berth.placement.filter import PodFilter
from berth.scheduler.binding import devices
from berth.scheduler.state.gang_info import GangInfo


def admission_error(ledger: Ledger, pod: Pod) -> str:
    """Why the kubelet would refuse an assumed pod for its requests by now, if it would."""
    name = ledger.holds[pod.uid].node
    node_info = ledger.nodes.live(name)
    if node_info is None:
        return f"node {name} is gone"
    allocatable, used = node_info.allocatable, node_info.from_idle
    asked = ledger.charges[pod.uid].from_idle
    short = [key for key in asked if used.get(key, 0) > allocatable.get(key, 0)]
    if short:
        real = total(
            each.on_node(each.from_idle)
            for each in node_info.charges.values()
            if not each.is_reservation
        )
        short = [key for key in short if real.get(key, 0) > allocatable.get(key, 0)]
    return f"node {name} no longer has enough {', '.join(short)}" if short else ""


def first_misfit(ledger: Ledger, members: list[Pod], *, peers: bool) -> tuple[Pod, str] | None:
    """The first member that breaks a hard rule, and why. `peers` is as in `PodFilter.recheck`.

    The members pass if they could be placed one by one in some order, since one may need another.
    """
    for pod in members:
        if problem := admission_error(ledger, pod):
            return pod, problem
    with excluding(ledger, [pod.uid for pod in members]) as transaction:
        while members:
            misfits = []
            for pod in members:
                if problem := _broken_rule(ledger, pod, peers):
                    misfits.append((pod, problem))
                elif len(members) > 1:
                    transaction.include(pod.uid)
            if len(misfits) == len(members):
                return misfits[0]
            members = [pod for pod, _ in misfits]
    return None


def outside_domain(gang_info: GangInfo, members: list[Pod]) -> tuple[Pod, str] | None:
    """A member whose node has left the domain that its gang or one of its sub-groups requires."""
    ledger, allowed = gang_info.ledger, dict[Path, set[int]]()

    def domain(level: Domains, node: str) -> int:
        """Zero for none."""
        return int(level.ids[node_info.row]) if (node_info := ledger.nodes.live(node)) else 0

    for pod in members:
        node = ledger.holds[pod.uid].node
        for path, rule in gang_info.rules(pod):
            if rule.required is None:
                continue
            level = domains.hierarchy(ledger, rule.required).domains
            if path not in allowed:
                running = gang_info.index.of(path).in_state(MemberState.RUNNING)
                allowed[path] = {domain(level, each.node) for each in running} - {0}
            allowed[path] = allowed[path] or {domain(level, node)} - {0}
            if domain(level, node) not in allowed[path]:
                return pod, f"{node} is no longer in the gang's {level.level}"
    return None


def _device_problem(ledger: Ledger, pod: Pod, hold: Hold) -> str:
    written = hold.allocation.devices if hold.status is TaskStatus.BINDING else ()
    if device := held.unpublished(ledger, written):
        return f"the pool of device {device} is being published again"
    problems = (devices.claim_problem(ledger, pod, each) for each in written)
    return next(filter(None, problems), "") or held.problem(ledger, pod, hold.allocation, ACTUAL)


def _broken_rule(ledger: Ledger, pod: Pod, peers: bool) -> str:
    hold = ledger.holds[pod.uid]
    inside = ledger.reservations.held_within(hold)
    pod_filter = PodFilter(ledger, pod, until=inside.expires if inside else NEVER)
    node_info, claims = ledger.nodes.by_name[hold.node], pod_filter.claims
    if problem := _device_problem(ledger, pod, hold):
        return problem
    if claims.problems:
        # An awaited claim may be seen bound before its volume is seen. Its part judges that.
        waiting = not peers and hold.status is not TaskStatus.BINDING
        awaited = {choice.claim.name for choice in hold.allocation.volumes if waiting}
        return "" if claims.unusable <= awaited else "; ".join(claims.problems)
    for failure in pod_filter.recheck(peers=peers):
        if failure.nodes[node_info.row]:
            return f"{node_info.name} is now one of the {failure.reason}"
    return ""
