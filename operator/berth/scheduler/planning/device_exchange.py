"""Choosing again the devices of a gang's earlier members, so that a later one fits beside them."""

from collections.abc import Iterable

from berth.ledger.transaction import Transaction, excluding
from berth.model.holds import TaskStatus
from berth.model.tasks import Task
from berth.model.times import NEVER
from berth.placement import resources
from berth.placement.base import View
from berth.placement.filter import PodFilter
from berth.util.containers import MultiMap


def make_room(
    transaction: Transaction, pod_filter: PodFilter, view: View, earlier: Iterable[str]
) -> bool:
    """Whether devices were changed. Members that ask for the same gain nothing by it."""
    ledger, task = transaction.ledger, pod_filter.task
    if pod_filter.devices is None or task.devices is None or not _has_own_claims(task):
        return False
    on_node: MultiMap[str, str] = MultiMap()
    for uid in earlier:
        held, other = (hold := ledger.holds.get(uid)) and hold.allocation, ledger.task(uid)
        is_free_to_change = held and not held.source and held.borrowed_until == NEVER
        if held and held.devices and is_free_to_change and other and _has_own_claims(other):
            on_node.add(held.node, uid)
    for name, uids in on_node.members.items():
        node_info, there = ledger.nodes.by_name[name], [ledger.charges[uid].task for uid in uids]
        if (
            all(each.devices and each.devices.signature == task.devices.signature for each in there)
            or not pod_filter.allowed(view, pod_filter.eligible)[node_info.row]
            or not resources.fit_on(node_info, task.requests, view, NEVER)
        ):
            continue
        with excluding(ledger, uids):
            found = pod_filter.devices.chooser.choose_beside(there, node_info, view.window())
        for uid, devices in zip(uids, found, strict=False):
            hold = ledger.holds[uid]
            status = hold.status if view is View.IDLE else TaskStatus.PIPELINED
            allocation = hold.allocation._replace(devices=devices)
            transaction.hold(uid, hold._replace(allocation=allocation, status=status))
        if found:
            return True
    return False


def _has_own_claims(task: Task) -> bool:
    return task.devices is not None and not any(each.shared for each in task.devices.claims)
