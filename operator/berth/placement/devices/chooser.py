"""A task's devices on a given node: those that it was promised, or else those that a search finds.

Every node gets a short search. Long ones are rationed over the whole cluster, so that no claim can
stall the scheduler. A node whose long search has to wait is searched again later.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

from berth.ledger.devices.window import FUTURE, IDLE, Window
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import Mask
from berth.ledger.ledger import Ledger
from berth.model.claims import MOST_DEVICES, ClaimAllocation, ClaimNeed
from berth.model.holds import Allocation
from berth.model.objects import Node
from berth.model.resources import MILLI, fits
from berth.model.tasks import Task
from berth.model.times import NEVER
from berth.placement.devices import counts, held
from berth.placement.devices.allocator import Allocator, Headroom, Terms
from berth.placement.devices.claims import Claims
from berth.placement.devices.reasons import GAVE_UP, NO_WAY, PUT_OFF, Refusal
from berth.placement.devices.refutations import Refutations

Devices = tuple[ClaimAllocation, ...]

_SHORT, _LONG = 256, 32768
"""The spare steps of a search."""


class DeviceChooser:
    def __init__(self, ledger: Ledger, task: Task, promised: Allocation | None = None) -> None:
        self._ledger, self._task, self._promised = ledger, task, promised
        self._last: tuple[object, Devices] = None, ()

    def choose(
        self, node_info: NodeInfo, claims: Claims, terms: Terms, *, explain: bool = False
    ) -> Devices | None:
        """With `explain`, a failure is put down to its cause, which takes further searches."""
        node, row, window = node_info.node, node_info.row, terms.window
        headroom, version = () if terms.unlimited else self._headroom(window), self._version(row)
        question = node_info, terms._replace(thorough=False), claims, headroom, version
        if self._last[0] == question:
            return self._last[1]
        if node is None or not self._has_plugin_room(node_info, claims, window):
            return None
        needs = claims.to_allocate(self._task, node)
        limits = [each for each in headroom if each.limit.scope.covers(node_info.node_set)]
        found = self._as_promised(node, claims, needs, terms, limits)
        if found is None:
            known = self._refutations(claims, window, headroom) if _is_usual(terms) else None
            earlier = known.at(row, version) if known else None
            if earlier and not (terms.thorough or self._is_worth_repeating(earlier, explain)):
                return None
            if self._impossible(claims).at(row, 0):
                return None
            allocator = Allocator(self._ledger, node, terms, limits)
            outcome = self._search(allocator, claims, needs, terms.thorough, explain)
            if isinstance(outcome, Refusal):
                if known is not None:
                    known.add(row, version, outcome)
                self._judge_when_empty(node_info, claims, needs)
                return None
            found = outcome
        joined = (each._replace(charged=self._pays_for(need)) for need, each in claims.settled)
        self._last = question, (*joined, *found)
        return self._last[1]

    def choose_beside(
        self, others: Sequence[Task], node_info: NodeInfo, window: Window
    ) -> list[Devices]:
        """Devices for the others that leave enough for this task too. Empty if there are none."""
        node, ledger = node_info.node, self._ledger
        tasks = [(each, Claims.of(ledger, each)) for each in (*others, self._task)]
        if node is None or any(claims.settled for _, claims in tasks):
            return []
        needs = [claims.to_allocate(each, node) for each, claims in tasks]
        limits = [e for e in self._headroom(window) if e.limit.scope.covers(node_info.node_set)]
        allocator = Allocator(ledger, node, Terms(window), limits)
        found = self._search(allocator, tasks[0][1], [e for each in needs for e in each])
        if isinstance(found, Refusal):
            return []
        rest = iter(found)
        return [tuple(islice(rest, len(each))) for each in needs[:-1]]

    def refuted(
        self, claims: Claims, window: Window, *, explain: bool = False
    ) -> Iterator[tuple[Refusal, Mask]]:
        """The nodes that `choose` would not search again."""
        ledger = self._ledger
        if known := self._refutations(claims, window, self._headroom(window)):
            versions = counts.places(ledger).sums(ledger.devices.table.versions())
            found = known.current(versions)
            yield from (each for each in found if not self._is_worth_repeating(each[0], explain))

    def impossible(self, claims: Claims) -> Iterator[tuple[Refusal, Mask]]:
        """The nodes that are known not to have the devices even when they are empty."""
        return known.current(0) if (known := self._impossible(claims)) else iter(())

    def retry_at(self, claims: Claims) -> float:
        """When a search that had to wait may go on, if there is one."""
        refusals = (each for window in (IDLE, FUTURE) for each, _ in self.refuted(claims, window))
        return self._ledger.devices.long_searches.next_batch_at if PUT_OFF in refusals else NEVER

    def _search(
        self,
        allocator: Allocator,
        claims: Claims,
        needs: list[ClaimNeed],
        thorough: bool = False,
        explain: bool = False,
    ) -> list[ClaimAllocation] | Refusal:
        ration, now = self._ledger.devices.long_searches, self._ledger.now
        found = allocator.allocate(claims.settled, needs, _SHORT, explain=explain)
        if found is not GAVE_UP:
            return found
        if not (thorough or ration.allows(now)):
            return PUT_OFF
        found = allocator.allocate(claims.settled, needs, _LONG, explain=False)
        if isinstance(found, Refusal):
            ration.spend(1, now)
        return allocator.explain(needs, _SHORT) if found is NO_WAY else found

    def _is_worth_repeating(self, refusal: Refusal, explain: bool) -> bool:
        if refusal is PUT_OFF:
            return self._ledger.devices.long_searches.allows(self._ledger.now)
        return explain and refusal is NO_WAY

    def _judge_when_empty(
        self, node_info: NodeInfo, claims: Claims, needs: list[ClaimNeed]
    ) -> None:
        """Once for each node, so that no eviction and no forecast is tried there in vain."""
        known, node = self._impossible(claims), node_info.node
        if node and not (claims.settled or known.knows(node_info.row, 0)):
            allocator = Allocator(self._ledger, node, None, ())
            found = allocator.allocate((), needs, _SHORT, explain=True)
            refusal = found if isinstance(found, Refusal) and found is not GAVE_UP else None
            known.add(node_info.row, 0, refusal)

    def _as_promised(
        self,
        node: Node,
        claims: Claims,
        needs: list[ClaimNeed],
        terms: Terms,
        limits: list[Headroom],
    ) -> list[ClaimAllocation] | None:
        """A promise is kept without a search, and while its pool is being published again."""
        promised, ledger = self._promised, self._ledger
        if promised is None or promised.node != node.name or terms.without:
            return None
        by_key = {each.key: each._replace(charged=True) for each in promised.devices}
        counted = all(e.devices for need in needs for each in need.spec.requests for e in each)
        if not (needs and counted and by_key.keys() >= {each.key for each in needs}):
            return None
        found = [by_key[each.key] for each in needs]
        together = promised._replace(devices=(*(each for _, each in claims.settled), *found))
        if held.problem(ledger, self._task, together, terms.window):
            return None
        amounts, _ = ledger.devices.inventory.amounts(e for each in found for e in each.results)
        if any(amounts.get(each.resource, 0) > each.left for each in limits):
            return None
        return None if terms.window.now and held.unpublished(ledger, found) else found

    def _has_plugin_room(self, node_info: NodeInfo, claims: Claims, window: Window) -> bool:
        """A request is lowered if partitions can serve it, but a device plugin gives whole ones."""
        stated, requests = self._task.stated_requests, self._task.requests
        lowered = (e.name for e in claims.extended if requests.get(e.name, 0) < stated[e.name])
        plugin = {
            k: stated[k] for k in lowered if counts.with_plugin(self._ledger, k)[node_info.row]
        }
        if not plugin or window.start is not None:
            return True
        idle = not window.now or fits(plugin, node_info.idle())
        return idle and fits(plugin, node_info.future(window.until))

    def _pays_for(self, need: ClaimNeed) -> bool:
        """For a claim that has its devices. Whoever allocates one always pays."""
        return need.charged and not self._ledger.devices.is_charged_to_a_hold(need.key)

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

    def _refutations(
        self, claims: Claims, window: Window, headroom: Sequence[Headroom]
    ) -> Refutations:
        limits = tuple((e.limit.queue, e.limit.scope, e.resource, e.left) for e in headroom)
        return self._remembered((claims.signature, window.now, limits))

    def _impossible(self, claims: Claims) -> Refutations:
        return self._remembered(claims.signature)

    def _remembered(self, key: object) -> Refutations:
        ledger = self._ledger
        return counts.remembered(ledger, (Refutations, key), lambda: Refutations(ledger.nodes.size))


def _is_usual(terms: Terms) -> bool:
    """Whether the outcome is the same for every task with equal claims."""
    is_special = terms.without or terms.only_preferred or terms.unlimited
    return terms.window in (IDLE, FUTURE) and not is_special
