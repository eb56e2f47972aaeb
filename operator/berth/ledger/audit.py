"""Rebuilding the ledger from its inputs, and comparing the result with the incremental one."""

from collections.abc import Iterator, Mapping
from typing import Any

from berth.ledger.ledger import Ledger
from berth.util.containers import Groups


def rebuild(source: Ledger) -> tuple[Ledger, Iterator[None]]:
    """An empty ledger, and the steps that fill it with what `source` holds at this instant.

    The caller may pause between the steps, and `source` may change meanwhile.
    """
    ledger = Ledger(source.settings, source.now)
    objects = [value for store in source.stores.values() for value in store]
    statuses = dict(source.reserved.assumed)
    holds, evictions = dict(source.holds), dict(source.evictions)

    def steps() -> Iterator[None]:
        for value in objects:
            ledger.put(value)
            yield
        for uid, status in statuses.items():
            ledger.assume_status(uid, status)
        for uid, hold in holds.items():
            if (pod := ledger.task(uid)) and ledger.waits(pod):
                ledger.set_hold(uid, hold)
        for victim, beneficiary in evictions.items():
            if (pod := ledger.task(victim)) and pod.running:
                ledger.set_eviction(victim, beneficiary)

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
    nodes, accounts, storage = ledger.nodes, ledger.accounts, ledger.storage
    columns = {name: nodes.column(name) for name in nodes.capacity}
    groups: dict[str, Groups[Any, Any]] = {
        "marks": ledger.tallies.marked,
        "ranks": ledger.ranks.holders,
        "consumers": ledger.reserved.inside,
        "reservations by node": ledger.reserved.on_node,
        "placeholders": ledger.reserved.placeholders,
        "gang members": ledger.members,
        "claim users": storage.users,
        "assumed claims": storage.assumed_claims,
        "assumed volumes": storage.assumed_volumes,
        "unclaimed volumes": storage.unclaimed,
    }
    totals = {
        "now": accounts.now,
        "later": accounts.later,
        "pipelined": accounts.pipelined,
        "pending": accounts.pending,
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
            dict(room.now),
            dict(room.later),
            {key: (c.available[room.row], c.future[room.row]) for key, c in columns.items()},
        )
        for name, room in nodes.rooms.items()
    }
    entries: dict[str, Mapping[str, object]] = {
        "charges": ledger.charges,
        "asks": ledger.asks,
        "rolls": ledger.rolls.places,
        "holds": ledger.holds,
        "evictions": ledger.evictions,
        "offers": ledger.reserved.offers,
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
