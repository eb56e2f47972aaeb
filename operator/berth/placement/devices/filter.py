"""The device filter for one task. Its counts are upper bounds; `allocate` is exact."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain, islice, starmap

import numpy as np
from numpy.typing import NDArray

from berth.ledger.devices.matches import Match
from berth.ledger.devices.window import Window
from berth.ledger.events import ClusterEvent, QuotaFreed, ResourceClaimChanged, WakeEvent
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import Mask
from berth.ledger.ledger import Ledger
from berth.model import cel
from berth.model.claims import (
    MOST_CONSUMERS,
    DeviceNeeds,
)
from berth.model.devices import DeviceId, Reach
from berth.model.holds import Allocation
from berth.model.objects import Node
from berth.model.tasks import Reason, Task
from berth.placement import node_affinity
from berth.placement.base import FilterFailure, any_in
from berth.placement.devices import counts, held, reasons
from berth.placement.devices.allocator import Terms
from berth.placement.devices.chooser import DeviceChooser, Devices
from berth.placement.devices.claims import Claims
from berth.placement.devices.reasons import Asked, Refusal

_TRIED_SINGLY = 3
_COMPARED = 16
_FREED = (ClusterEvent.CAPACITY_FREED,)


def may_have_problem(ledger: Ledger, needs: DeviceNeeds) -> bool:
    """A quick test. If it is false, `DeviceFilter.problem` is empty."""
    queries = (e.query for need in needs.claims for each in need.spec.requests for e in each)
    return bool(needs.problem) or any(ledger.devices.matches.of(each).failed for each in queries)


class DeviceFilter:
    def __init__(
        self, ledger: Ledger, task: Task, eligible: Mask, promised: Allocation | None = None
    ) -> None:
        assert task.devices is not None
        self._ledger, self._task, self._needs, self._eligible = ledger, task, task.devices, eligible
        self.chooser = DeviceChooser(ledger, task, promised)

    def claims(self) -> Claims:
        return Claims.of(self._ledger, self._task)

    @cached_property
    def problem(self) -> str:
        """Why no node will do: a claim or class is wrong, or a selector fails."""
        if self._needs.problem:
            return self._needs.problem
        if not may_have_problem(ledger := self._ledger, self._needs):
            return ""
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
        refusals = chain(self._settled_refusals(claims), self._count_refusals(claims, window))
        searched = chain(self.chooser.impossible(claims), self.chooser.refuted(claims, window))
        return _passing(among, chain(refusals, starmap(_failure, searched)))

    def refusals(self, window: Window | None, among: Mask) -> Iterator[FilterFailure]:
        """Exact for the nodes in `among`. With no window, only what never changes is checked."""
        claims, nodes = self.claims(), self._ledger.nodes
        counted = list(self._count_refusals(claims, window)) if window else []
        for row in np.flatnonzero(_passing(among & self.possible(), counted)).tolist():
            if window:
                self.chooser.choose(nodes.at(row), claims, Terms(window), explain=True)
        yield from self._lasting_refusals(claims)
        yield from counted
        if window:
            yield from starmap(_failure, self.chooser.refuted(claims, window, explain=True))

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
        return self.chooser.retry_at(self.claims())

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
        claims = self.claims()
        if any(each.nodes[node_info.row] for each in self._settled_refusals(claims)):
            return None
        return self.chooser.choose(node_info, claims, terms)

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
            if problem := next(held.unusable(ledger, self._task, given), ""):
                reason = reasons.spoilt(need.entry, problem)
                yield FilterFailure(reason, everywhere, (*events, *_FREED))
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
        yield from starmap(_failure, self.chooser.impossible(claims))

    def _count_refusals(self, claims: Claims, window: Window) -> Iterator[FilterFailure]:
        ledger = self._ledger
        for asked in claims.asked():
            short = self._served_by_devices(asked)
            for each in asked.request:
                short = short & (counts.free(ledger, each, window) < counts.needed(ledger, each))
            # A new node brings no more of the devices that many nodes reach.
            is_final = (
                self._has_only_remote_devices(asked) and (short == ledger.nodes.present).all()
            )
            instead = (
                Reason.DEVICES
                if is_final and any(len(e.usable) for e in self._matches(asked))
                else None
            )
            yield FilterFailure(reasons.taken(asked), short, _FREED, instead=instead)

    def _has_only_remote_devices(self, asked: Asked) -> bool:
        places = counts.places(self._ledger)
        numbers = [number for number, _ in places.remote]
        return bool(numbers) and all(np.isin(e.places, numbers).all() for e in self._matches(asked))

    def _served_by_devices(self, asked: Asked) -> Mask:
        ledger, name = self._ledger, asked.request[0].name
        if asked.entry or not ledger.devices.inventory.has_plugin(name):
            return ledger.nodes.present
        return ~counts.with_plugin(ledger, name)


def _failure(refusal: Refusal, nodes: Mask) -> FilterFailure:
    events = (*_FREED, QuotaFreed(refusal.queue)) if refusal.queue else _FREED
    return FilterFailure(refusal.reason, nodes, events, instead=refusal.instead)


def _passing(among: Mask, failures: Iterable[FilterFailure]) -> Mask:
    for each in failures:
        among = among & ~each.nodes
    return among
