"""The reads of owners that a cycle asks for."""

from functools import partial

import structlog

from berth.kube.client.api import ApiError
from berth.kube.client.backoff import Backoff
from berth.kube.informer import owners
from berth.kube.write.context import WriteContext
from berth.scheduler.decisions import ReadOwner, ReadWorkload
from berth.scheduler.scheduler import Scheduler

log = structlog.get_logger()


async def read_owner(context: WriteContext, decision: ReadOwner) -> None:
    workload = await context.owners.get(context.api, decision.owner)
    context.report_result(lambda scheduler: scheduler.owner_read(decision, workload))


async def read_workload(context: WriteContext, decision: ReadWorkload) -> None:
    """Pods wait for it, so it goes with the Bindings, and is tried for as long as they exist."""
    backoff, found, pod = Backoff(0.2, 10), None, decision.pod
    while pod.position.owner in context.ingest.ledger.pods_of:
        try:
            async with context.write_queue.slot(pod, "owner"):
                found = await owners.by_key(context.api, decision.key)
            break
        except ApiError as error:
            log.warning("cannot read an owner; will try again", pod=pod.path, error=str(error))
            await backoff.pause()
    context.report_result(partial(Scheduler.workload_read, decision=decision, found=found))
