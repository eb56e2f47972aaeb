"""The output of `-o json`. Programs depend on these fields: add to them, and change none."""

import json
from collections.abc import Iterable, Sequence

import typer

from berth.cli import device_json
from berth.cli.answers import Answer
from berth.cli.job_list import JobList
from berth.cli.words import identity, owner
from berth.explain.cluster import Awaited, HoldView, NodeView, QueueView, WindowView
from berth.explain.devices import DeviceView
from berth.explain.jobs import JobView
from berth.explain.misses import NearMiss
from berth.explain.quota import QueueDetail, QuotaUser
from berth.explain.tasks import Explanation
from berth.explain.usage import UsageReport
from berth.kube.client.api import Json
from berth.kube.informer.past_evictions import PastEviction
from berth.model.maintenance import InTheWay, MaintenanceWindow
from berth.model.objects import ObjectRef
from berth.model.queues import QueueAmounts, Quota
from berth.model.resources import NOTHING, Resources, as_number, in_base_units, is_extended
from berth.model.times import NEVER, timestamp


def explanations(answer: Answer) -> None:
    items = (_explanation(*each) for each in answer.items)
    _print(
        items,
        leftOut=[each._asdict() for each in answer.left_out],
        jobs=list(map(_job, answer.jobs)),
        evictions=list(map(_eviction, answer.evictions)),
        queue=answer.queue and _queue(answer.queue.tree[0]) | _use(answer.queue),
        maintenanceWindow=answer.window and _window_detail(answer.window),
        notes=answer.notes,
    )


def jobs(found: JobList) -> None:
    _print(map(_job, found.jobs), notes=found.notes)


def nodes(found: list[NodeView], remote: Sequence[DeviceView] = ()) -> None:
    items = (
        {
            "name": node.name,
            "cordoned": node.cordoned,
            "maintenance": window and _window(window),
            "resources": {
                name: {part: as_number(name, amount) for part, amount in split._asdict().items()}
                for name, split in resources.items()
            },
            **({} if devices is None else {"devices": device_json.views(devices)}),
        }
        for node, resources, devices, window in found
    )
    has_dra = remote or any(each.devices is not None for each in found)
    _print(items, **({"remoteDevices": device_json.views(remote)} if has_dra else {}))


def holds(found: list[HoldView], windows: Sequence[WindowView] = ()) -> None:
    maintenance = [_window(window) | {"nodes": nodes} for window, nodes in windows]
    _print(map(_hold, found), maintenance=maintenance)


def queues(found: list[QueueView]) -> None:
    _print(map(_queue, found))


def queue_detail(found: QueueDetail) -> None:
    _print([_queue(found.tree[0]) | _use(found), *map(_queue, found.tree[1:])])


def usage(found: UsageReport) -> None:
    items = (
        {
            "queue": queue,
            "flavor": flavor,
            "hours": {name: _hours(name, hours[name]) for name in sorted(hours)},
        }
        for queue, flavor, hours in found.items
    )
    _print(items, since=timestamp(found.since), until=timestamp(found.until))


def _job(job: JobView) -> Json:
    return {
        "kind": job.kind,
        "namespace": job.namespace,
        "name": job.name,
        "queue": job.queue or None,
        "state": job.state,
        "reason": job.reason or None,
        "pods": {"running": len(job.running), "waiting": len(job.waiting)},
        "requests": _amounts(job.requests),
        "created": timestamp(job.created),
        "position": job.place and job.place.position,
        "expectedStart": job.place and _time(job.place.start),
    }


def _eviction(eviction: PastEviction) -> Json:
    about, at, reason, message, beneficiary = eviction
    fields = {"time": timestamp(at), "reason": reason, "message": message}
    return {"regarding": _named(about), **fields, "for": beneficiary and _named(beneficiary)}


def _named(ref: ObjectRef | QuotaUser | InTheWay) -> Json:
    return {"kind": ref.kind, "namespace": ref.namespace or None, "name": ref.name}


def _queue(view: QueueView) -> Json:
    queue, _, status, _, booked = view
    return {
        "name": queue.name,
        "parent": queue.parent or None,
        "weight": queue.weight,
        "reclaimable": queue.reclaimable,
        "closed": queue.closed,
        "problem": status.problem or None,
        "warning": status.warning or None,
        **_quota(Quota(queue.deserved, queue.limit), status.amounts),
        "booked": _amounts(booked.get("", NOTHING)),
        "flavors": [
            {"name": name, **_quota(queue.quota_in(name), amounts)}
            | {"booked": _amounts(booked.get(name, NOTHING))}
            for name, amounts in status.flavors.items()
        ],
    }


def _use(detail: QueueDetail) -> Json:
    return {
        "usedBy": [
            _named(each) | {"queue": each.queue, "resources": _amounts(each.amounts)}
            for each in detail.users
        ],
        "borrowedBy": [
            {"queue": queue, "flavor": flavor or None, "resource": name}
            | {"amount": as_number(name, amount)}
            for flavor, name, _, _, borrowers in detail.loans
            for queue, amount in borrowers
        ],
    }


def _quota(quota: Quota, amounts: QueueAmounts) -> Json:
    return {key: _amounts(each) for key, each in (quota._asdict() | amounts._asdict()).items()}


def _print(items: Iterable[Json], **more: object) -> None:
    typer.echo(json.dumps({"items": list(items), **more}, indent=2))


def _explanation(document: str, found: Explanation) -> Json:
    task, gang, limit = found.task, found.gang, found.limit
    fields: Json = identity(task) | {
        "document": document or None,
        "verdict": found.verdict,
        "reason": found.reason or None,
        "message": found.message,
        "recorded": task.condition
        and {"reason": task.condition.reason, "message": task.condition.message},
        "requests": _amounts(task.stated_requests),
        "priority": task.priority,
        "queue": found.queue or None,
        "gang": gang and gang._asdict(),
        "node": found.node or None,
        "reservedBy": found.source and _source(found.source),
        "expectedStart": _time(found.start),
        "awaits": [_awaited(each) for each in found.awaits],
        "moves": [
            {
                "namespace": e.pod.namespace,
                "name": e.pod.name,
                "from": e.origin or None,
                "to": e.node or None,
            }
            for e in found.moves
        ],
        "nodes": found.nodes,
        "blockers": [{"reason": reason, "nodes": count} for reason, count in found.blockers],
        "nearestMisses": list(map(_miss, found.misses)),
        "holdsInTheWay": [_hold(each) for each in found.in_the_way],
        "queueLimit": limit
        and {
            "queue": limit.queue,
            "flavor": limit.scope.flavor or None,
            "nodeGroup": limit.scope.node_group or None,
            "resource": limit.resource,
            "limit": as_number(limit.resource, limit.limit),
            "used": as_number(limit.resource, limit.used),
            "requested": as_number(limit.resource, limit.requested),
        },
    }
    if found.devices is not None:
        fields["devices"] = device_json.given(found.devices)
        fields["deviceRequests"] = device_json.requests(found.requests)
        fields["missingTemplates"] = found.missing_templates
        for item, miss in zip(fields["nearestMisses"], found.misses, strict=True):
            item["taken"] = device_json.views(miss.taken)
    return fields


def _miss(miss: NearMiss) -> Json:
    occupants = [
        identity(pod)
        | {"queue": queue or None, "requests": _amounts(pod.stated_requests), "until": _time(until)}
        for pod, queue, until in miss.occupants
    ]
    return {"node": miss.node, "short": _amounts(miss.short), "occupants": occupants}


def _hold(held: HoldView) -> Json:
    return {
        "kind": held.kind,
        "why": held.why,
        "holder": identity(held.holder),
        "owners": [owner(each) for each in held.owners],
        "node": held.node,
        "queue": held.queue,
        "resources": _amounts(held.amounts),
        "expectedStart": _time(held.start),
        "expires": _time(held.expires),
        "awaits": [_awaited(each) for each in held.awaits],
        **({} if held.devices is None else {"devices": device_json.given(held.devices)}),
    }


def _window(window: MaintenanceWindow) -> Json:
    times = {"startsAt": timestamp(window.starts), "endsAt": timestamp(window.ends)}
    return {"name": window.name, **times, "evict": window.evicts}


def _window_detail(view: WindowView) -> Json:
    status = view.window.status
    return _window(view.window) | {
        "nodes": view.nodes,
        "phase": status.phase,
        "problem": view.window.problem or None,
        "remaining": status.remaining,
        "emptyAt": _time(status.empty_at),
        "inTheWay": [
            _named(each) | {"node": each.node, "reason": each.reason, "until": _time(each.until)}
            for each in status.in_the_way
        ],
    }


def _awaited(awaited: Awaited) -> Json:
    pod = awaited.pod
    return identity(pod) | {
        "node": pod.node,
        "state": awaited.activity,
        "until": _time(awaited.until),
    }


def _source(ref: ObjectRef) -> Json:
    kind = "Pod" if ref.namespace else "Reservation"
    return {"kind": kind, "namespace": ref.namespace or None, "name": ref.name}


def _amounts(amounts: Resources) -> Json:
    return {name: as_number(name, amounts[name]) for name in sorted(amounts)}


def _hours(resource: str, hours: float) -> float:
    """Device-hours show as they are stored, without the float error of counting in thousandths."""
    number = in_base_units(resource, hours)
    if not is_extended(resource):
        return number
    number = float(f"{number:.15g}")
    return int(number) if number.is_integer() else number


def _time(instant: float) -> str | None:
    return None if instant == NEVER else timestamp(instant)
