"""After a failed Binding, a job evicts nobody until a dry run shows that it can bind."""

from collections.abc import Mapping

from berth.ledger.events import GangChanged
from berth.model.holds import TaskStatus
from berth.model.pods import Pod
from berth.model.record import FailedStep
from berth.model.tasks import Task
from berth.scheduler.decisions import DryRunBindings
from berth.scheduler.state.context import Context
from berth.scheduler.state.failures import unreserve_and_back_off
from berth.scheduler.state.wait_condition import WaitCondition


def needs_dry_run(context: Context, members: list[Task]) -> bool:
    """Whether a member has failed to bind, and not been shown to bind where it is now planned."""
    holds, infos = context.ledger.holds, map(context.queue.info, members)
    return any(
        info.failed_step is FailedStep.BINDING and info.verified_node != holds[task.uid].node
        for task, info in zip(members, infos, strict=True)
    )


def request(context: Context, members: list[Task], placements: list[tuple[Pod, str]]) -> None:
    """The plan has been rolled back, so nothing is held for it meanwhile."""
    context.sink.emit(DryRunBindings(tuple(placements)))
    keys = {key for task in members if (key := task.gang_key)}
    context.park(members, WaitCondition(None, frozenset(map(GangChanged, keys))))


def on_finished(context: Context, decision: DryRunBindings, errors: Mapping[str, str]) -> None:
    """`errors` has the refusals, by the pod's UID."""
    ledger, nodes = context.ledger, {pod.uid: node for pod, node in decision.placements}
    # A pod may have gone, or found room, meanwhile.
    waiting = [
        pod
        for pod in filter(None, map(ledger.pods.by_uid.get, nodes))
        if ledger.is_pending_for_us(pod) and ledger.status(pod.uid) <= TaskStatus.PIPELINED
    ]
    if culprit := next((pod for pod in waiting if pod.uid in errors), None):
        context.queue.info(culprit).failed_step = FailedStep.BINDING
        message = errors[culprit.uid]
        unreserve_and_back_off(context, waiting, "PodBindFailure", message, culprit, nodes)
        return
    for pod in waiting:
        context.queue.info(pod).verified_node = nodes[pod.uid]
        context.queue.activate(pod.uid)
