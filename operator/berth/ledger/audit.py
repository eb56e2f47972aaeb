"""Rebuilding the ledger from its inputs, and comparing the result with the incremental one."""

from collections.abc import Iterator, Mapping
from typing import Any

from berth.ledger.ledger import Ledger
from berth.util.containers import MultiMap


def rebuild(source: Ledger) -> tuple[Ledger, Iterator[None]]:
    """An empty ledger, and the steps that fill it with what `source` holds at this instant.

    The caller may pause between the steps, and `source` may change meanwhile.
    """
    ledger = Ledger(source.settings, source.now)
    objects = [value for store in source.stores.values() for value in store]
    statuses = dict(source.reservations.assumed)
    holds, evictions = dict(source.holds), dict(source.preemptor_of)

    def steps() -> Iterator[None]:
        for value in objects:
            ledger.put(value)
            yield
        for uid, status in statuses.items():
            ledger.assume_status(uid, status)
        for uid, hold in holds.items():
            if (pod := ledger.task(uid)) and ledger.is_pending_for_us(pod):
                ledger.set_hold(uid, hold)
        for victim, preemptor in evictions.items():
            if (pod := ledger.task(victim)) and pod.running:
                ledger.set_eviction(victim, preemptor)

    return ledger, steps()


def rebuilt(source: Ledger) -> Ledger:
    ledger, steps = rebuild(source)
    for _ in steps:
        pass
    ledger.gone = source.gone
    return ledger


Snapshot = dict[str, Mapping[Any, object]]


def snapshot(ledger: Ledger) -> Snapshot:
    """A copy of all that is derived, in a form that does not depend on the order of events."""
    nodes, queues, storage = ledger.nodes, ledger.queues, ledger.storage
    columns = {name: nodes.column(name) for name in nodes.capacity}
    groups: dict[str, MultiMap[Any, Any]] = {
        "marks": ledger.pod_counts.holders,
        "ranks": ledger.preemptible.holders,
        "consumers": ledger.reservations.consumers,
        "reservations by node": ledger.reservations.on_node,
        "placeholders": ledger.reservations.placeholders,
        "gang members": ledger.members,
        "claim users": storage.users,
        "assumed claims": storage.assumed_claims,
        "assumed volumes": storage.assumed_volumes,
        "unclaimed volumes": storage.unclaimed,
    }
    totals = {
        "now": queues.from_idle,
        "later": queues.from_future,
        "pipelined": queues.pipelined,
        "pending": queues.pending,
    }
    parts: Snapshot = {
        name: {key: set(values) for key, values in group.members.items()}
        for name, group in groups.items()
    }
    parts["queues"] = {
        (name, queue): dict(amounts)
        for name, by_queue in totals.items()
        for queue, amounts in by_queue.items()
        if amounts
    }
    parts["nodes"] = {
        name: (
            dict(node_info.from_idle),
            dict(node_info.from_future),
            {
                key: (c.available[node_info.row], c.future[node_info.row])
                for key, c in columns.items()
            },
        )
        for name, node_info in nodes.by_name.items()
    }
    entries: dict[str, Mapping[str, object]] = {
        "charges": ledger.charges,
        "asks": ledger.pending_requests,
        "rolls": ledger.gangs.state_by_uid,
        "holds": ledger.holds,
        "evictions": ledger.preemptor_of,
        "offers": ledger.reservations.terms,
    }
    return parts | {name: dict(values) for name, values in entries.items()}


def differences(ours: Snapshot, theirs: Snapshot) -> list[str]:
    return [
        f"{part}: {key}"
        for part in ours
        if ours[part] != theirs[part]
        for key in ours[part].keys() | theirs[part].keys()
        if ours[part].get(key) != theirs[part].get(key)
    ]
