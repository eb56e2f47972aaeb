"""Checking all that the ledger derives against its inputs, and repairing it.

What is kept up to date with each change is compared with a ledger built from scratch. What is
computed on first use is computed again.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import Any

from berth.ledger.index.gang_members import Members
from berth.ledger.index.node_table import NodeTable
from berth.ledger.index.queue_usage import QueueTotals
from berth.ledger.ledger import Ledger
from berth.model.times import NEVER
from berth.util.containers import Deadlines, MultiMap, ReadOnlyMultiMap
from berth.util.label_index import SelectorIndex
from berth.util.store import Store

Snapshot = dict[str, Mapping[Any, object]]

_NOT_COMPARED = {
    # Not derived.
    *("settings", "now", "changes", "outside_changes", "_gone", "_excluded", "strict"),
    "unavailable",
    # Rows depend on the order of events, so `_nodes` compares the table by name.
    *("nodes", "_nodes", "_size"),
    # Filled on first use, and checked by `check_caches`.
    *("_cache", "_selectors", "_by_label", "_cells", "_table", "_slots", "protected", "_touched"),
    # Its parts are compared one by one.
    *("devices", "_inventory"),
    # What a pool was is copied, and shows in its devices.
    *("_reviews", "_published"),
}
_INDEXES = (
    *(
        "pod_counts",
        "preemptible",
        "ending",
        "queues",
        "usage",
        "storage",
        "reservations",
        "gangs",
        "budgets",
    ),
)


def rebuild(source: Ledger) -> tuple[Ledger, Iterator[None]]:
    """An empty ledger, and the steps that fill it with what `source` holds at this instant.

    The caller may pause between the steps, and `source` may change meanwhile.
    """
    source.catch_up_devices()
    ledger = Ledger(source.settings, source.now)
    return ledger, _copy_inputs(source)(ledger)


def rebuilt(source: Ledger) -> Ledger:
    ledger, steps = rebuild(source)
    deque(steps, maxlen=0)
    return ledger


def repair(ledger: Ledger) -> None:
    """Derive everything again, in place. The next cycle sees every task and node as changed."""
    load = _copy_inputs(ledger)
    ledger._reset()
    deque(load(ledger), maxlen=0)


def snapshot(ledger: Ledger) -> Snapshot:
    """A copy of all that is kept up to date, in a form that does not depend on the order of events.

    It goes by the attributes of the ledger and its indexes, so that a new one cannot be forgotten.
    """
    ledger.catch_up_devices()
    parts: Snapshot = {"nodes": _nodes(ledger.nodes)}
    for prefix, owner in (
        ("", ledger),
        *((f"{name}.", getattr(ledger, name)) for name in _INDEXES),
        ("inventory.", ledger.devices.inventory),
        ("claims.", ledger.devices.usage),
    ):
        for name, value in vars(owner).items():
            # A view shows a mapping that is compared itself.
            if not (name in _NOT_COMPARED or name in _INDEXES or type(value) is MappingProxyType):
                parts[prefix + name.lstrip("_")] = _contents(value)
    return parts


def differences(ours: Snapshot, theirs: Snapshot) -> list[str]:
    return [
        f"{part}: {key}"
        for part in ours
        if ours[part] != theirs[part]
        for key in ours[part].keys() | theirs[part].keys()
        if ours[part].get(key) != theirs[part].get(key)
    ]


def check_caches(ledger: Ledger) -> Iterator[str | None]:
    """For each cached value, None or what is wrong. The ledger may change between two of them."""
    checks = {
        "node cache": ledger.nodes._memo.check(),
        "pod counts": ledger.pod_counts._check_caches(),
        "preemptible sums": ledger.preemptible._check_caches(),
        "ending charges": ledger.ending._check_caches(),
        "protected pods": ledger.protected._check_caches(),
        "attach counts": ledger.storage._check_caches(),
        "device table": ledger.devices.table._check_caches(),
    }
    for part, results in checks.items():
        for key, sound in results:
            yield None if sound else f"{part}: {key}"


def faults(ledger: Ledger) -> list[str]:
    """The whole audit, with no pause."""
    found = differences(snapshot(ledger), snapshot(rebuilt(ledger)))
    return found or list(filter(None, check_caches(ledger)))


def _copy_inputs(source: Ledger) -> Callable[[Ledger], Iterator[None]]:
    """Returns the function that loads the copy into an empty ledger, step by step."""
    unavailable = source.unavailable
    objects = [value for store in source.stores.values() for value in store]
    statuses, expected = dict(source.reservations.assumed), dict(source.expected)
    holds, evictions = dict(source.holds), dict(source.preemptor_of)
    blocked = list(source._blocked)
    backoffs, detaching = dict(source.eviction_backoff), dict(source.storage._detaching.times)
    debits = {uid: dict(each) for uid, each in source.budgets._debits.items()}

    writes = {key: dict(each) for key, each in source.devices.usage.writes.items()}
    orphaned, published = dict(source._orphaned_at), dict(source.devices.inventory._published)

    def load(ledger: Ledger) -> Iterator[None]:
        ledger.unavailable = unavailable
        for value in objects:
            ledger.put(value)
            ledger.catch_up_devices()
            yield
        for key, pods in writes.items():
            for pod, allocation in pods.items():
                ledger.set_claim_write(key, pod, allocation)
        for key in orphaned.keys() & ledger._orphaned_at.keys():
            ledger._orphaned_at[key] = orphaned[key]
            ledger._follow_consumers(key)
        ledger.devices.inventory._set_published(published)
        ledger.catch_up_devices()
        running = {uid for uid in (*evictions, *backoffs) if (t := ledger.task(uid)) and t.running}
        for uid, status in statuses.items():
            ledger.assume_status(uid, status)
        for uid, member in expected.items():
            ledger.expect(uid, member)
        for uid in blocked:
            ledger.set_blocked(uid, True)
        for uid, hold in holds.items():
            if (task := ledger.task(uid)) and ledger.is_pending_for_us(task):
                ledger._set_hold(uid, hold)
        for uid in filter(running.__contains__, evictions):
            ledger._set_eviction(uid, evictions[uid])
            ledger.budgets._end_eviction(uid, None)  # Its budgets are those that it had then.
        for uid in filter(running.__contains__, backoffs):
            ledger.back_off_eviction(uid, backoffs[uid])
        for uid in detaching.keys() & ledger.storage.attachments.by_uid.keys():
            ledger.storage._expect_detach(uid, detaching[uid])
        for uid in debits.keys() & ledger.budgets.objects.by_uid.keys():
            for victim, debit in debits[uid].items():
                if debit.deleted_at != NEVER or victim in ledger.preemptor_of:
                    ledger.budgets._set(uid, victim, debit)

    return load


def _contents(value: object) -> Mapping[Any, object]:
    match value:
        case ReadOnlyMultiMap():
            return {key: set(values) for key, values in value.members.items()}
        case SelectorIndex():
            return value._contents()
        case Deadlines():
            return dict(value.times)
        case Store():
            return dict(value._by_key)
        case Members() | QueueTotals():
            return {name: _contents(each) for name, each in vars(value).items()}
        case tuple():
            return dict(enumerate(map(_contents, value)))
        case dict() if isinstance(next(iter(value.values()), None), dict | SelectorIndex | Members):
            return {key: _contents(each) for key, each in value.items() if each}
        case Counter():
            return dict(+value)
        case int():
            return {"": value}
        case dict():
            return dict(value)
    raise TypeError(f"the audit cannot compare a {type(value).__name__}")


def _nodes(nodes: NodeTable) -> Mapping[Any, object]:
    """By node. What concerns them all is under the empty name."""
    arrays = [array for name in sorted(nodes.capacity) for array in nodes.column(name)]
    rows = list(zip(*(array.tolist() for array in (*arrays, *nodes.score_matrix)), strict=True))
    images: MultiMap[int, tuple[str, int]] = MultiMap()
    for image, sizes in nodes._images.items():
        for row, size in sizes.items():
            images.add(row, (image, size))
    capacity = dict(nodes.capacity), _contents(nodes._capacity_of)
    found: dict[str, object] = {"": (nodes.count, capacity, set(nodes.held_ahead))}
    for name, node_info in nodes.by_name.items():
        sums = dict(node_info._from_idle), dict(node_info._from_future)
        charges = dict(node_info._charges), dict(node_info._held_ahead)
        row, is_listed = node_info.row, nodes._rows[node_info.row] is node_info
        node = node_info.node, node_info.node_set
        found[name] = node, sums, charges, rows[row], set(images[row]), is_listed
    return found
