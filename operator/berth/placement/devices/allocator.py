"""Choosing a task's devices on one node, or finding out why there are none."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from berth.ledger.devices.load import Load
from berth.ledger.devices.window import IDLE, Window
from berth.ledger.index.queue_tree import Limit
from berth.ledger.ledger import Ledger
from berth.model.claims import (
    MOST_RESULTS,
    ClaimAllocation,
    ClaimNeed,
    DeviceResult,
    Results,
    SubRequest,
)
from berth.model.devices import DeviceId
from berth.model.objects import Node
from berth.model.resources import NOTHING, Resources
from berth.model.times import NEVER
from berth.placement.devices import packing, reasons
from berth.placement.devices.reasons import Asked, Refusal
from berth.placement.devices.search import Candidate, DeviceSearch, Option, OutOfStepsError


class Headroom(NamedTuple):
    """What a queue's limit leaves of one resource."""

    limit: Limit
    resource: str
    left: int


class Terms(NamedTuple):
    window: Window
    preferred: Collection[DeviceId] = ()
    without: Collection[str] = ()
    """The claims whose devices count as free."""
    only_preferred: bool = False
    unlimited: bool = False
    """The queue's limits do not apply."""
    thorough: bool = False
    """An earlier search has succeeded, so this one must not be cut short."""


class Allocator:
    def __init__(
        self, ledger: Ledger, node: Node, terms: Terms | None, limits: Sequence[Headroom]
    ) -> None:
        """With no terms, every device counts as free."""
        self._ledger, self._node, self._limits = ledger, node, limits
        self._terms, self._is_empty = terms or Terms(IDLE), terms is None
        self._reached = ledger.devices.inventory.reached_from(node)
        self._requests: list[list[Option]] = []
        self._load = Load({}, set(), set())

    def allocate(
        self,
        settled: Sequence[tuple[ClaimNeed, ClaimAllocation]],
        needs: Sequence[ClaimNeed],
        steps: int,
        *,
        explain: bool,
    ) -> list[ClaimAllocation] | Refusal:
        """`settled` are the claims that have their devices. The result has those of `needs`."""
        if not self._requests and (refusal := self._prepare(settled, needs)):
            return refusal
        try:
            results = self._search(self._requests, _allowance(self._limits), steps)
        except OutOfStepsError:
            return reasons.GAVE_UP
        if results is None:
            return self.explain(needs, steps) if explain else reasons.NO_WAY
        by_claim = (tuple(e for claim, e in results if claim == n) for n in range(len(needs)))
        return [
            ClaimAllocation(need.key, each, self._node.name if self._pins(each) else "")
            for need, each in zip(needs, by_claim, strict=True)
        ]

    def _prepare(
        self, settled: Sequence[tuple[ClaimNeed, ClaimAllocation]], needs: Sequence[ClaimNeed]
    ) -> Refusal | None:
        """Find what is taken, and each request's options."""
        usage, window, without = self._ledger.devices.usage, self._terms.window, self._terms.without
        ids = [each.device.id for each in self._reached]
        ids += (result.device for _, each in settled for result in each.results)
        if not self._is_empty:
            self._load = usage.load(ids, window, {*without, *(each.key for each, _ in settled)})
        for need, given in settled:
            if not take_all(self._ledger, self._load, given.results):
                return Refusal(reasons.contested(need.entry))
        now = None if window.now or not needs else usage.load(ids, IDLE, without)
        requests = []
        for number, need in enumerate(needs):
            for request in need.spec.requests:
                found = (self._option(number, need, each, self._load, now) for each in request)
                if not (options := list(filter(None, found))):
                    return self._why_no_option(Asked(need.entry, request))
                requests.append(options)
        self._requests = requests
        return None

    def _search(
        self, requests: Sequence[Sequence[Option]], allowance: Resources, steps: int
    ) -> list[tuple[int, DeviceResult]] | None:
        taken, busy, in_use = self._load
        return DeviceSearch(requests, Load({**taken}, {*busy}, {*in_use}), allowance, steps).run()

    def _option(
        self, number: int, need: ClaimNeed, request: SubRequest, load: Load, now: Load | None
    ) -> Option | None:
        match = self._ledger.devices.matches.of(request.query)
        offers = [(each, offer) for each in self._reached if (offer := match.offer(each))]
        candidates = [
            Candidate(each, offer.consumed)
            for each, offer in offers
            if not offer.obstacle and (request.admin or load.admits(each, offer.consumed))
        ]
        preferred, start = self._terms.preferred, self._terms.window.start
        if self._terms.only_preferred:
            candidates = [each for each in candidates if each.found.device.id in preferred]
        count = request.devices or max(len(offers), 1)
        if len(candidates) < count or (not request.devices and self._may_lack_devices):
            return None
        # Room for a known start is best held on devices that are busy until then.
        wants_busy = start is not None and start != NEVER

        def order(each: Candidate) -> tuple[object, ...]:
            is_busy = now is not None and not now.admits(*each)
            first = each.found.device.id in preferred
            return not first, is_busy != wants_busy, packing.rank(each.found, load)

        constraints = tuple(e for e in need.spec.constraints if request.is_among(e.requests))
        return Option(number, request, sorted(candidates, key=order), count, constraints)

    def _why_no_option(self, asked: Asked) -> Refusal:
        wants_all = not all(each.devices for each in asked.request)
        is_incomplete = wants_all and self._may_lack_devices
        return Refusal(reasons.incomplete(asked) if is_incomplete else reasons.taken(asked))

    def explain(self, needs: Sequence[ClaimNeed], steps: int) -> Refusal:
        """Search again without each kind of obstacle in turn, to find the one that is to blame."""
        requests = self._requests

        def works(options: Sequence[Sequence[Option]], allowance: Resources = NOTHING) -> bool:
            try:
                return self._search(options, allowance, steps) is not None
            except OutOfStepsError:
                return False

        def unconstrained(options: Iterable[list[Option]]) -> list[list[Option]]:
            return [[each._replace(constraints=()) for each in request] for request in options]

        if self._limits and works(requests):
            blamed = (e for e in self._limits if not works(requests, {e.resource: e.left}))
            return reasons.over_limit(*next(blamed, self._limits[0])[:2])
        for options in requests:
            asked = Asked(needs[options[0].claim].entry, tuple(each.request for each in options))
            if all(each.devices > MOST_RESULTS for each in options):
                return Refusal(reasons.too_many(asked))
            if not works(unconstrained([options])):
                return Refusal(reasons.taken(asked))
        for number, need in enumerate(needs):
            own = [each for each in requests if each[0].claim == number]
            if need.spec.constraints and not works(own) and works(unconstrained(own)):
                return Refusal(reasons.unmet(need.entry, need.spec.constraints))
        return reasons.NOT_TOGETHER

    @property
    def _may_lack_devices(self) -> bool:
        return self._ledger.devices.inventory.may_lack_devices(self._node)

    def _pins(self, results: Results) -> bool:
        found = (self._ledger.devices.inventory.by_id[each.device].device for each in results)
        return any(each.reach.node or each.binds_to_node for each in found)


def take_all(ledger: Ledger, load: Load, results: Results) -> bool:
    """Add the results to the load, if it admits them. A device that has vanished is passed over."""
    for found, consumed in _known(ledger, results):
        if not load.admits(found, consumed):
            return False
        load.take(found, consumed)
    return True


def _known(ledger: Ledger, results: Results) -> Iterator[Candidate]:
    for each in results:
        if (found := ledger.devices.inventory.by_id.get(each.device)) and not each.admin:
            yield Candidate(found, each.consumed)


def _allowance(limits: Sequence[Headroom]) -> Resources:
    return {e.resource: e.left for e in sorted(limits, key=lambda e: -e.left)}
