"""Handing each decision to its writer, in the queue that it belongs in."""

from collections.abc import Hashable
from functools import partial
from typing import assert_never

import structlog

from berth.kube.write import (
    bindings,
    claims,
    evictions,
    owned_objects,
    owners,
    pod_status,
    statuses,
    usage,
    volumes,
)
from berth.kube.write.context import WriteContext
from berth.kube.write.lane import FlowKey
from berth.kube.write.queue import Write
from berth.model.objects import Object, ObjectRef
from berth.scheduler import decisions

log = structlog.get_logger()


def dispatch(context: WriteContext, decision: decisions.Decision) -> None:
    start = context.write_queue.start
    match decision:
        case decisions.Bind():
            start(bindings.bind(context, decision))
        case decisions.DryRunBindings():
            start(bindings.dry_run(context, decision))
        case decisions.UpdatePodCondition(pod, status):
            # A hold or a failure that is not written down would not survive a restart.
            urgent = bool(status.record.hold or status.record.failed_step or status.record.expected)
            write = partial(pod_status.sync_condition, context, pod.uid)
            _post(context, pod, "status", write, first=urgent)
        case decisions.UpdateRecord(pod):
            _post(context, pod, "record", partial(pod_status.sync_record, context, pod.uid))
        case decisions.BindVolumes():
            start(volumes.bind(context, decision))
        case decisions.AllocateDevices():
            start(claims.allocate(context, decision))
        case decisions.DeallocateDevices(pod, claim):
            write = partial(claims.deallocate, context, decision)
            _post(context, pod, "resourceclaim", write, part=claim.uid, first=True)
        case decisions.Evict():
            start(evictions.evict(context, decision))
        case decisions.Event(target, reason, message, warning):
            context.event(target, reason, message, warning=warning)
        case decisions.WriteStatus(target):
            request = f"{target.group} status"
            _post(context, target, request, partial(statuses.write, context, decision), first=True)
        case decisions.StoreUsage(spec):
            _post(
                context,
                ObjectRef(uid=spec.name),
                "usage",
                partial(usage.store, context, decision),
                first=True,
            )
        case decisions.CancelHandOver(pod):
            _post(context, pod, "claim", partial(evictions.cancel_hand_over, context, decision))
        case decisions.CreatePlaceholder(reservation):
            write = partial(owned_objects.create_placeholder, context, decision)
            _post(context, reservation.template, "placeholder", write)
        case decisions.CreateGangPlaceholders(leader):
            write = partial(owned_objects.create_gang_placeholders, context, decision)
            _post(context, leader, "placeholder", write)
        case decisions.ApplySetMember(owner, name):
            write = partial(owned_objects.apply_member, context, decision)
            _post(context, owner, "member", write, part=name)
        case decisions.Delete(target):
            _post(context, target, "delete", partial(owned_objects.delete, context, decision))
        case decisions.ReadOwner(target):
            _post(context, target, "owner", partial(owners.read_owner, context, decision))
        case decisions.ReadWorkload():
            start(owners.read_workload(context, decision))
        case decisions.InternalError(subject, error):
            log.error("ran into a bug", subject=subject.path, exc_info=error)
        case _:
            assert_never(decision)


def _post(
    context: WriteContext,
    about: Object | ObjectRef,
    request: str,
    write: Write,
    *,
    part: Hashable = None,
    first: bool = False,
) -> None:
    flow, key = FlowKey(about.namespace, request), (about.uid, request, part)
    context.write_queue.enqueue_status(flow, key, write, first=first)
