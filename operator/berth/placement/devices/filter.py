"""The device filter for one task. Its counts are upper bounds; `allocate` is exact."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from berth.ledger.devices.matches import Match
from berth.ledger.devices.window import FUTURE, IDLE, Window
from berth.ledger.events import ClusterEvent, QuotaFreed, ResourceClaimChanged, WakeEvent
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import Mask
from berth.ledger.ledger import Ledger
from berth.model import cel
from berth.model.claims import (
    MOST_CONSUMERS,
    MOST_DEVICES,
    ClaimAllocation,
    ClaimName,
    ClaimNeed,
    ClaimSpec,
    SubRequest,
    own_key,
)
from berth.model.devices import DeviceId, Reach
from berth.model.objects import Node
from berth.model.resources import MILLI, fits
from berth.model.tasks import Reason, Task
from berth.placement import node_affinity
from berth.placement.base import FilterFailure, any_in
from berth.placement.devices import counts, reasons
from berth.placement.devices.allocator import Allocator, Headroom, Terms
from berth.placement.devices.reasons import Asked, Refusal
from berth.placement.devices.refutations import FIRST_STEPS, Refutations

_TRIED_SINGLY = 3
_COMPARED = 16
_FREED = (ClusterEvent.CAPACITY_FREED,)

Devices = tuple[ClaimAllocation, ...]


class Claims(NamedTuple):
    """A task's claims at this point of a transaction."""

    settled: tuple[tuple[ClaimNeed, ClaimAllocation], ...]
    """Those that have their devices, from an earlier allocation or from another pod's hold."""
    open: tuple[ClaimNeed, ...]
    extended: tuple[SubRequest, ...]

    def asked(self) -> Iterator[Asked]:
        yield from (Asked(each.entry, e) for each in self.open for e in each.spec.requests)
        yield from (Asked("", (each,)) for each in self.extended)


class DeviceFilter:
    def __init__(self, ledger: Ledger, task: Task, eligible: Mask) -> None:
        assert task.devices is not None
        self._ledger, self._task, self._needs, self._eligible = ledger, task, task.devices, eligible
        self._last: tuple[object, Devices] = None, ()

    def claims(self) -> Claims:
        needs, allocation_of = self._needs, self._ledger.devices.allocation_of
        given = [(each, allocation_of(each.key)) for each in needs.claims]
        extended = needs.extended
        if extended and (found := allocation_of(own_key(self._task.uid))):
            given, extended = [*given, (ClaimNeed(found.key, "", ClaimSpec()), found)], ()
        settled = tuple((need, each) for need, each in given if each)
        return Claims(settled, tuple(need for need, each in given if not each), extended)

    @cached_property
    def problem(self) -> str:
        """Why no node will do: a claim or class is wrong, or a selector fails."""
        if self._needs.problem:
            return self._needs.problem
        ledger = self._ledger
        for asked in (each for each in self.claims().asked() if each.entry):
            for expression, slots in (e for m in self._matches(asked) for e in m.failed.items()):
                nodes = self._eligible & (counts.of_slots(ledger, slots) > 0)
                if any_in(nodes) and (node := ledger.nodes.at(int(nodes.argmax())).node):
                    there = ledger.devices.inventory.reached_from(node)
                    slot_of, failed = ledger.devices.table.slot_of, set(slots.tolist())
                    device = next(e.device for e in there if slot_of[e.device.id] in failed)
                    error = cel.evaluate(expression, device)
                    return f"a selector of {asked} fails on device {device.id}: {error}"
        return ""

    @property
    def wake_events(self) -> set[WakeEvent]:
        """Those that concern it wherever it might go. Freed devices count as freed capacity."""
        return {ResourceClaimChanged(each.key) for each in self._needs.claims if each.shared}

    def possible(self) -> Mask:
        """The nodes that might have the devices if all were free."""
        return _passing(self._eligible, self._lasting_refusals(self.claims()))

    def nodes(self, window: Window, among: Mask) -> Mask:
        """For IDLE or FUTURE: the nodes that no count and no earlier search rules out."""
        claims = self.claims()
        among = _passing(among, self._settled_refusals(claims))
        return _passing(among, self._passing_refusals(claims, window))

    def refusals(self, window: Window | None, among: Mask) -> Iterator[FilterFailure]:
        """Exact for the nodes in `among`. With no window, only what never changes is checked."""
        claims = self.claims()
        yield from self._lasting_refusals(claims)
        if window:
            for row in np.flatnonzero(self.nodes(window, among & self.possible())).tolist():
                self.allocate(self._ledger.nodes.at(row), Terms(window))
            yield from self._passing_refusals(claims, window)

    def most_on_a_node(self, window: Window | None) -> NDArray[np.float64]:
        """A bound on how many such tasks each node could take: in IDLE or FUTURE, or when empty."""
        ledger, claims = self._ledger, self.claims()
        nodes = self.nodes(window, self._eligible) if window else self.possible()
        most = np.where(nodes, np.inf, 0)
        own = claims._replace(open=tuple(each for each in claims.open if not each.shared))
        for asked in (each for each in own.asked() if len(each.request) == 1):
            (request,), (match,) = asked.request, self._matches(asked)
            if not request.admin and all(each.consumed is None for each in match.offers.values()):
                have = counts.usable(ledger, request.query)
                have = counts.free(ledger, request, window) if window else have
                bound = have // counts.needed(ledger, request)
                np.minimum(most, bound, out=most, where=self._served_by_devices(asked))
        return most

    def retry_at(self) -> float:
        """When a search that ran out of steps is to be tried again, if there is one."""
        claims = self.claims()
        return min(self._refutations(claims, each).next_round for each in (IDLE, FUTURE))

    def wanted_on(self, node: Node) -> set[DeviceId]:
        """The devices whose holders may be in its way there."""
        inventory, claims = self._ledger.devices.inventory, self.claims()
        matches = [match for each in claims.asked() for match in self._matches(each)]
        found = [
            e.device.id for e in inventory.reached_from(node) if any(m.offer(e) for m in matches)
        ]
        found += (result.device for _, each in claims.settled for result in each.results)
        return inventory.with_siblings(found)

    def reaching_remote(self) -> Mask | None:
        """The nodes on which it could use a device that other nodes reach too."""
        if not (remote := counts.places(self._ledger).remote):
            return None
        matches = [match for each in self.claims().asked() for match in self._matches(each)]
        masks = [nodes for place, nodes in remote if any(place in m.places for m in matches)]
        return np.any(masks, axis=0) if masks else None

    def best(
        self, among: Mask, window: Window, choose: Callable[[Mask], NodeInfo]
    ) -> NodeInfo | None:
        """The node that `choose` likes best of those that have the devices, or one near to it."""
        among, terms, nodes = among.copy(), Terms(window), self._ledger.nodes
        for _ in range(_TRIED_SINGLY):
            if not any_in(among):
                return None
            if self.allocate(node_info := choose(among), terms) is not None:
                return node_info
            among[node_info.row] = False
        # Scoring takes longer than a search, so the rest are searched first.
        rows = np.flatnonzero(among).tolist()
        found = (row for row in rows if self.allocate(nodes.at(row), terms) is not None)
        among[:] = False
        among[list(islice(found, _COMPARED))] = True
        return choose(among) if any_in(among) else None

    def allocate(self, node_info: NodeInfo, terms: Terms) -> Devices | None:
        """The devices that the task would get on the node."""
        node, claims, window = node_info.node, self.claims(), terms.window
        if node is None or any(e.nodes[node_info.row] for e in self._settled_refusals(claims)):
            return None
        headroom, version = self._headroom(window), self._version(node_info.row)
        question = node_info, terms, claims, headroom, version
        if self._last[0] == question:
            return self._last[1]
        known = self._refutations(claims, window)
        is_usual = window in (IDLE, FUTURE) and not (terms.without or terms.only_preferred)
        if is_usual and known.covers(node_info.row, version):
            return None
        needs = [*claims.open, *self.for_extended(claims.extended, node)]
        limits = [e for e in headroom if e.limit.scope.covers(node_info.node_set)]
        allocator = Allocator(self._ledger, node, terms, limits, known.steps)
        if isinstance(found := allocator.allocate(claims.settled, needs), Refusal):
            if is_usual:
                known.add(node_info.row, version, found, self._ledger.now)
            return None
        if not self._has_plugin_room(node_info, claims.extended, window):
            return None
        fresh = (e._replace(charged=self._pays(n)) for n, e in zip(needs, found, strict=True))
        joined = (e._replace(charged=self._pays_for_settled(n)) for n, e in claims.settled)
        self._last = question, (*joined, *fresh)
        return self._last[1]

    def allocate_beside(
        self, others: Sequence["DeviceFilter"], node_info: NodeInfo, window: Window
    ) -> list[Devices]:
        """Devices for the others that leave enough for this task too. Empty if there are none."""
        node, tasks = node_info.node, [(each, each.claims()) for each in (*others, self)]
        if node is None or self.problem or any(claims.settled for _, claims in tasks):
            return []
        needs = [[*e.open, *each.for_extended(e.extended, node)] for each, e in tasks]
        limits = [e for e in self._headroom(window) if e.limit.scope.covers(node_info.node_set)]
        allocator = Allocator(self._ledger, node, Terms(window), limits, FIRST_STEPS)
        found = allocator.allocate((), [need for each in needs for need in each])
        if isinstance(found, Refusal):
            return []
        rest = iter(found)
        return [tuple(islice(rest, len(each))) for each in needs[:-1]]

    def for_extended(self, extended: Sequence[SubRequest], node: Node) -> list[ClaimNeed]:
        """One claim for the extended resources that the node has from no device plugin."""
        plugins = node.allocatable.keys() - node.from_devices if extended else ()
        requests = tuple((each,) for each in extended if each.name not in plugins)
        return [ClaimNeed(own_key(self._task.uid), "", ClaimSpec(requests))] if requests else []

    def _has_plugin_room(
        self, node_info: NodeInfo, extended: Sequence[SubRequest], window: Window
    ) -> bool:
        """A request is lowered if partitions can serve it, but a device plugin gives whole ones."""
        stated, requests = self._needs.stated, self._task.requests
        lowered = (e.name for e in extended if requests.get(e.name, 0) < stated[e.name])
        plugin = {
            k: stated[k] for k in lowered if counts.with_plugin(self._ledger, k)[node_info.row]
        }
        if not plugin or window.start is not None:
            return True
        idle = not window.now or fits(plugin, node_info.idle())
        return idle and fits(plugin, node_info.future(window.until))

    def _pays(self, need: ClaimNeed) -> bool:
        """Whoever allocates a claim is charged, unless a member of its gang asks for that."""
        if need.charged or self._task.gang is None:
            return True
        claim, pods = self._ledger.devices.usage.claim(need.key), self._ledger.pods.by_uid
        payer = claim and pods.get(self._ledger.payer_of.get(ClaimName(*claim.ref[:2]), ""))
        return not (payer and payer.gang_key == self._task.gang_key)

    def _pays_for_settled(self, need: ClaimNeed) -> bool:
        usage, charges = self._ledger.devices.usage, self._ledger.charges
        held = (each for uid in usage.held_for[need.key] for each in charges[uid].devices)
        return need.charged and not any(each.key == need.key and each.charged for each in held)

    def _headroom(self, window: Window) -> tuple[Headroom, ...]:
        """The limits on devices that are near enough to matter. A booking has its own check."""
        ledger = self._ledger
        if not ledger.queues.limits or window.grace or self._task.node:
            return ()
        return tuple(
            Headroom(limit, name, max(left, 0))
            for limit in ledger.queues.limits.get(ledger.queue_of(self._task), ())
            for name, left in ledger.usage.left_under(limit, now=window.now).items()
            if name in ledger.devices.inventory.served_by and left < MOST_DEVICES * MILLI
        )

    def _version(self, row: int) -> int:
        versions, places = self._ledger.devices.table.versions(), counts.places(self._ledger)
        remote = sum(versions.item(place) for place, nodes in places.remote if nodes[row])
        return int(versions.item(places.own[row]) + remote)

    def _refutations(self, claims: Claims, window: Window) -> Refutations:
        ledger = self._ledger
        limits = tuple((e.limit[:2], e.resource, e.left) for e in self._headroom(window))
        settled = tuple(each[:2] for _, each in claims.settled)
        specs = tuple((each.entry, each.spec) for each in claims.open)
        key = specs, claims.extended, settled, window.now, limits
        found = counts.remembered(ledger, key, lambda: Refutations(ledger.nodes.size))
        found.advance(ledger.now)
        return found

    def _matches(self, asked: Asked) -> list[Match]:
        return [self._ledger.devices.matches.of(each.query) for each in asked.request]

    def _settled_refusals(self, claims: Claims) -> Iterator[FilterFailure]:
        ledger, usage, everywhere = self._ledger, self._ledger.devices.usage, self._eligible
        if self.problem:
            yield FilterFailure(
                self.problem, everywhere, (ClusterEvent.DEVICES,), instead=Reason.DEVICES
            )
        for need, given in claims.settled:
            claim, events = usage.claim(need.key), (ResourceClaimChanged(need.key),)
            consumers = {*(claim.reserved_for if claim else ()), *usage.held_for[need.key]}
            if len(consumers - {self._task.uid}) >= MOST_CONSUMERS:
                yield FilterFailure(
                    reasons.full(need.entry), everywhere, events, instead=Reason.DEVICES
                )
            if claim and claim.results is not None:
                within = node_affinity.matching(ledger.nodes, claim.nodes)
            else:
                known = (ledger.devices.inventory.by_id.get(e.device) for e in given.results)
                reaches = {Reach(given.node), *(each.device.reach for each in known if each)}
                within = np.all([counts.reached(ledger, each) for each in reaches], axis=0)
            instead = Reason.DEVICES if given.node or (claim and claim.node) else None
            yield FilterFailure(reasons.elsewhere(need.entry), ~within, events, instead=instead)

    def _lasting_refusals(self, claims: Claims) -> Iterator[FilterFailure]:
        yield from self._settled_refusals(claims)
        ledger = self._ledger
        for asked in claims.asked():
            request, where = asked.request, self._served_by_devices(asked)
            have = [(counts.selected(ledger, e.query), counts.needed(ledger, e)) for e in request]
            none = np.all([count == 0 for count, _ in have], axis=0)
            yield FilterFailure(reasons.no_match(asked), none & where)
            few = np.all([count < need for count, need in have], axis=0)
            yield FilterFailure(reasons.too_few(asked), few & where)
            short = [counts.usable(ledger, e.query) < counts.needed(ledger, e) for e in request]
            offers = (offer for each in self._matches(asked) for offer in each.offers.values())
            for why in sorted({each.obstacle for each in offers} - {""}):
                slots = np.concatenate([each.stopped_by(why) for each in self._matches(asked)])
                there = np.all(short, axis=0) & (counts.of_slots(ledger, slots) > 0)
                yield FilterFailure(reasons.unusable(asked, why), there & where)

    def _passing_refusals(self, claims: Claims, window: Window) -> Iterator[FilterFailure]:
        ledger = self._ledger
        for asked in claims.asked():
            short = self._served_by_devices(asked)
            for each in asked.request:
                short = short & (counts.free(ledger, each, window) < counts.needed(ledger, each))
            yield FilterFailure(reasons.taken(asked), short, _FREED)
        if known := self._refutations(claims, window):
            versions = counts.places(ledger).sums(ledger.devices.table.versions())
            for (reason, queue, instead), nodes in known.current(versions):
                if any_in(nodes):
                    events = (*_FREED, QuotaFreed(queue)) if queue else _FREED
                    yield FilterFailure(reason, nodes, events, instead=instead)

    def _served_by_devices(self, asked: Asked) -> Mask:
        ledger, name = self._ledger, asked.request[0].name
        if asked.entry or not ledger.devices.inventory.has_plugin(name):
            return ledger.nodes.present
        return ~counts.with_plugin(ledger, name)


def _passing(among: Mask, failures: Iterator[FilterFailure]) -> Mask:
    for each in failures:
        among = among & ~each.nodes
    return among
