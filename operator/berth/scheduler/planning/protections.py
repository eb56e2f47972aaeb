"""What keeps a job from taking back room that its queue deserves."""

import numpy as np

from berth.ledger.charges import Charge, Preemptibility, Presence
from berth.ledger.index.preemptible import VictimClass
from berth.ledger.ledger import Ledger
from berth.model.pods import Pod
from berth.placement.filter import PodFilter
from berth.scheduler.planning.job import Job
from berth.scheduler.preemption import policy
from berth.scheduler.preemption.reclaim import Reclaim, Right

_NODES_SEEN = 8
_NAMED = 3


def in_the_way(ledger: Ledger, job: Job, reclaim: Reclaim | None, pod_filter: PodFilter) -> str:
    """A sentence to add to the job's message, or nothing."""
    first = job.members[0]
    if not policy.is_usage_known(ledger):
        what = "the Flavors" if ledger.flavors_unknown else "the queue of some running pods"
        return f" Nothing is reclaimed while Berth cannot read {what}."
    queue = ledger.queue_of(first)
    if not (reclaim and reclaim.is_deserved and isinstance(first, Pod)) or job.is_expected:
        return ""
    if not ledger.settings.preemption.enabled:
        why = "preemption is turned off"
    elif not job.can_preempt:
        why = "its preemptionPolicy is Never"
    elif found := _protected(ledger, reclaim, queue, pod_filter):
        why = f"it may not evict {', '.join(found[:_NAMED])}"
    else:
        return ""
    return f" Queue {queue} deserves this room, but {why}."


def _protected(ledger: Ledger, reclaim: Reclaim, queue: str, pod_filter: PodFilter) -> list[str]:
    """What others hold on the first few nodes that are large enough, and short of room."""
    requests, found = pod_filter.task.requests, set[str]()
    large = pod_filter.could_ever_fit() & pod_filter.eligible
    short = {name: ledger.nodes.column(name).future < n for name, n in requests.items()}
    for row in np.flatnonzero(large & np.any(list(short.values()), axis=0))[:_NODES_SEEN].tolist():
        lacking = {name for name, nodes in short.items() if nodes[row]}
        for charge in ledger.nodes.at(row).charges.values():
            if charge.queue != queue and lacking & (charge.from_start or charge.from_future).keys():
                found.add(_protection(ledger, reclaim, queue, charge))
    devices = pod_filter.devices
    for row in np.flatnonzero(large)[:_NODES_SEEN].tolist():
        if devices and (node := ledger.nodes.at(row).node):
            holders = ledger.devices.usage.holders(devices.wanted_on(node)).values()
            found.update(
                _protection(ledger, reclaim, queue, e) for e in holders if e.queue != queue
            )
    return sorted(found - {""})


def _protection(ledger: Ledger, reclaim: Reclaim, queue: str, charge: Charge) -> str:
    task, queues = charge.task, ledger.queues
    if not isinstance(task, Pod) or task.is_placeholder or charge.reservation_uid:
        return "Reservations"
    if not task.node:
        return "pods that are promised their room"
    if charge.presence is Presence.STUCK:
        return "pods that are stuck terminating"
    if not ledger.is_responsible_for(task.scheduler):
        return "other schedulers' pods"
    if task.never_reclaimed:
        return "system-critical, DaemonSet and static pods"
    if charge.preemptibility is Preemptibility.NEVER:
        return "pods whose eviction was refused"
    path = queues.ancestors[charge.queue]
    if not reclaim.ground_of_class(VictimClass.of(charge)):
        if name := next((each for each in path if not queues.by_name[each].reclaimable), None):
            return f"the pods of queue {name} (reclaimable: false)"
        depth = queues.common_depth(queue, charge.queue)
        above = queues.ancestors[queue][depth:-1]
        if above and reclaim.right(depth, charge.node_set) < Right.DESERVED:
            return f"pods outside queue {above[0]}, which has what it deserves"
        return "pods of queues that have no more than they deserve"
    if ledger.budgets.strict and ledger.budgets.covering(task):
        return "pods under a disruption budget"
    if charge.is_young:
        return "pods within their minRuntime"
    return "so many that their queues are left with less than they deserve"
