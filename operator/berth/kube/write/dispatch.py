"""Handing each decision to its writer, in the queue that it belongs in."""

from functools import partial
from typing import assert_never

import structlog

from berth.kube.write import bindings, evictions, owned_objects, pod_status, statuses, volumes
from berth.kube.write.context import Desk
from berth.scheduler import decisions

log = structlog.get_logger()


def dispatch(desk: Desk, decision: decisions.Decision) -> None:
    start, post = desk.outbox.start, desk.outbox.post
    match decision:
        case decisions.Bind():
            start(bindings.bind(desk, decision))
        case decisions.Announce(pod, report):
            # A promise that is not written down would not survive a restart.
            post(pod.uid, partial(pod_status.announce, desk, pod.uid), first=bool(report.node))
        case decisions.BindVolumes():
            start(volumes.bind(desk, decision))
        case decisions.Evict():
            start(evictions.evict(desk, decision))
        case decisions.Event(target, reason, message, warning):
            desk.event(target, reason, message, warning=warning)
        case decisions.WriteStatus(target):
            post(target.uid, partial(statuses.write, desk, decision), first=True)
        case decisions.Unclaim(pod):
            post((pod.uid, "claim"), partial(evictions.unclaim, desk, decision))
        case decisions.CreatePlaceholder(reservation):
            post(
                (reservation.uid, "placeholder"),
                partial(owned_objects.create_placeholder, desk, decision),
            )
        case decisions.ApplyMember(owner, name):
            post((owner.uid, name), partial(owned_objects.apply_member, desk, decision))
        case decisions.Delete(target):
            post((target.uid, "delete"), partial(owned_objects.delete, desk, decision))
        case decisions.Fault(subject, error):
            log.error("ran into a bug", subject=subject.path, exc_info=error)
        case _:
            assert_never(decision)
