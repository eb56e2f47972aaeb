"""Handing each decision to its writer, in the queue that it belongs in."""

from functools import partial
from typing import assert_never

import structlog

from berth.kube.write import bindings, evictions, owned_objects, pod_status, statuses, volumes
from berth.kube.write.context import WriteContext
from berth.scheduler import decisions

log = structlog.get_logger()


def dispatch(context: WriteContext, decision: decisions.Decision) -> None:
    start, post = context.write_queue.start, context.write_queue.enqueue_status
    match decision:
        case decisions.Bind():
            start(bindings.bind(context, decision))
        case decisions.DryRunBindings():
            start(bindings.dry_run(context, decision))
        case decisions.UpdatePodCondition(pod, status):
            # A hold or a failure that is not written down would not survive a restart.
            urgent = bool(status.record.hold or status.record.failed_step)
            post(pod.uid, partial(pod_status.sync_condition, context, pod.uid), first=urgent)
        case decisions.UpdateRecord(pod):
            post((pod.uid, "record"), partial(pod_status.sync_record, context, pod.uid))
        case decisions.BindVolumes():
            start(volumes.bind(context, decision))
        case decisions.Evict():
            start(evictions.evict(context, decision))
        case decisions.Event(target, reason, message, warning):
            context.event(target, reason, message, warning=warning)
        case decisions.WriteStatus(target):
            post(target.uid, partial(statuses.write, context, decision), first=True)
        case decisions.CancelHandOver(pod):
            post((pod.uid, "claim"), partial(evictions.cancel_hand_over, context, decision))
        case decisions.CreatePlaceholder(reservation):
            post(
                (reservation.uid, "placeholder"),
                partial(owned_objects.create_placeholder, context, decision),
            )
        case decisions.ApplySetMember(owner, name):
            post((owner.uid, name), partial(owned_objects.apply_member, context, decision))
        case decisions.Delete(target):
            post((target.uid, "delete"), partial(owned_objects.delete, context, decision))
        case decisions.InternalError(subject, error):
            log.error("ran into a bug", subject=subject.path, exc_info=error)
        case _:
            assert_never(decision)
