"""Run all filters for one pod: which nodes are feasible, and why the others are not."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from berth.ledger.devices import needs
from berth.ledger.devices.window import Window
from berth.ledger.events import WakeEvent
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.index.node_table import Mask
from berth.ledger.ledger import Ledger
from berth.model.holds import Allocation, VolumeChoice
from berth.model.tasks import Reason, Task
from berth.model.times import NEVER
from berth.placement import (
    eligibility,
    maintenance,
    pod_affinity,
    ports,
    resources,
    topology_spread,
)
from berth.placement.base import FilterFailure, View, any_in
from berth.placement.devices import unclaimed
from berth.placement.devices.allocator import Terms
from berth.placement.devices.filter import DeviceFilter
from berth.placement.resources import Free
from berth.placement.volumes import pvcs, restrictions
from berth.placement.volumes.binding import VolumePlan

OUTSIDE_DOMAIN = "node(s) were outside the gang's topology domain"


class Diagnosis(NamedTuple):
    nodes: int
    reasons: Counter[str]
    """For each reason, the number of nodes that it was the first to reject."""
    wake_events: frozenset[WakeEvent]
    more_nodes_help: bool
    volume_error: bool = False
    """A node with enough free resources failed a volume filter."""
    reason: Reason = Reason.UNSCHEDULABLE

    @property
    def message(self) -> str:
        if not self.nodes:
            return "no nodes available to schedule pods"
        reasons = ", ".join(sorted(f"{count} {reason}" for reason, count in self.reasons.items()))
        return f"0/{self.nodes} nodes are available: {reasons}."


class PodFilter:
    """The filters for one task. Results follow the ledger, but PVs are matched only once."""

    def __init__(
        self,
        ledger: Ledger,
        task: Task,
        within: Mask | None = None,
        promised: Allocation | None = None,
        *,
        start: float | None = None,
        until: float = NEVER,
    ) -> None:
        """`promised` has the devices that are to be tried first. The times are for maintenance."""
        self._ledger = ledger
        self.task = task = needs.beside_holds(ledger, task) if task.devices else task
        self.within = within
        self.eligible = eligibility.eligible(ledger, ledger.node_rules(task))
        self.devices = DeviceFilter(ledger, task, self.eligible, promised) if task.devices else None
        for failure in unclaimed.refusals(ledger, task) if ledger.devices.inventory.by_id else ():
            self.eligible = self.eligible & ~failure.nodes
        if within is not None:
            self.eligible = self.eligible & within
        self.in_service = self.eligible
        """What `eligible` would be with no maintenance."""
        self.maintenance = None
        if ledger.maintenance_windows and (
            closed := maintenance.refusal(ledger, task, start, until)
        ):
            self.maintenance, self.eligible = closed, self.eligible & ~closed.nodes
        self.claims = pvcs.of(ledger, task)
        self._volumes = None
        if self.claims.all:
            self._volumes = VolumePlan(ledger, self.claims, in_gang=task.gang is not None)

    def nodes(self, view: View, free: Free | None = None) -> Mask:
        """Devices are only counted here, and with `free` as if none were taken. See `best`."""
        requests, now = self.task.requests, free is None
        free = free or resources.free(self._ledger.nodes, requests, view)
        mask = resources.enough(requests, free, self.eligible)
        if self.devices and any_in(mask):
            mask = (
                self.devices.nodes(view.window(), mask) if now else mask & self.devices.possible()
            )
        return self.allowed(view, mask) if any_in(mask) else mask

    def best(
        self, among: Mask, window: Window, choose: Callable[[Mask], NodeInfo]
    ) -> NodeInfo | None:
        """Choose among nodes that have passed `nodes`, and search them for devices."""
        if self.devices:
            return self.devices.best(among, window, choose)
        return choose(among) if any_in(among) else None

    def could_ever_fit(self) -> Mask:
        """The nodes that are large enough when they are empty, and out of maintenance."""
        among = self.in_service & self.devices.possible() if self.devices else self.in_service
        return resources.could_ever_fit(self._ledger, self.task.requests, among)

    def allowed(self, view: View, among: Mask) -> Mask:
        """The nodes in `among` that pass the filters in `conflicts`. Room is not checked."""
        for failure in self.conflicts(view):
            among = among & ~failure.nodes
        return among

    def on(self, node_info: NodeInfo, view: View, until: float = NEVER) -> bool:
        """Whether the task fits on one node, if it needs the capacity only until `until`."""
        return (
            bool(self.eligible[node_info.row])
            and resources.fit_on(node_info, self.task.requests, view, until)
            and not any(failure.nodes[node_info.row] for failure in self.conflicts(view))
            and self.finds_devices(node_info, view.window(until))
        )

    def finds_devices(self, node_info: NodeInfo, window: Window) -> bool:
        return not self.devices or self.devices.allocate(node_info, Terms(window)) is not None

    def volumes_on(self, node_info: NodeInfo) -> tuple[VolumeChoice, ...]:
        return self._volumes.choices(node_info) if self._volumes else ()

    def conflicts(self, view: View) -> Iterator[FilterFailure]:
        """The results of the port, volume, topology spread and inter-pod affinity filters."""
        if self.task.constraints.ports:
            return chain(ports.refusals(self._ledger, self.task, view), self._after_resources(view))
        return self._after_resources(view)

    def refusals(self, view: View, free: Free | None = None) -> Iterator[FilterFailure]:
        """Every filter's result, in kube-scheduler's order."""
        ledger, task = self._ledger, self.task
        yield from eligibility.refusals(ledger, ledger.node_rules(task))
        if self.within is not None:
            yield FilterFailure(OUTSIDE_DOMAIN, ~self.within)
        if self.maintenance:
            yield self.maintenance
        yield from ports.refusals(ledger, task, view)
        yield from unclaimed.refusals(ledger, task)
        if ledger.nodes.held_ahead and free is None:
            yield resources.held_ahead(ledger.nodes, task.requests)
        requests, window = task.requests, None if free else view.window()
        free = free or resources.free(ledger.nodes, requests, view)
        if self.devices is None:
            yield from resources.refusals(requests, free)
            yield from self._after_resources(view)
            return
        # The device filter says more than a lack of amounts does, so it goes first.
        stated = {k: min(n, requests[k]) for k, n in task.stated_requests.items() if k in requests}
        yield from resources.refusals(stated, free)
        yield from self._after_resources(view)
        among = self.allowed(view, resources.enough(stated, free, self.eligible))
        yield from self.devices.refusals(window, among)
        yield from resources.refusals(requests, free)

    def recheck(self, *, peers: bool) -> Iterator[FilterFailure]:
        """Rerun all filters except resources for an assumed pod, which the caller has excluded.

        `peers` adds topology spread and pod affinity, which pods placed later can break without
        having violated any rule themselves.
        """
        ledger, task = self._ledger, self.task
        yield from eligibility.refusals(ledger, ledger.node_rules(task))
        if self.maintenance:
            yield self.maintenance
        yield from ports.refusals(ledger, task, View.ACTUAL)
        yield from self._after_resources(View.ACTUAL, peers=peers)

    def finds_volumes(self, node_info: NodeInfo) -> bool:
        """Whether every unbound claim can get a volume on this node."""
        failures = self._volumes.unbound_refusals() if self._volumes else ()
        return not any(failure.nodes[node_info.row] for failure in failures)

    def diagnose(self, view: View, free: Free | None = None) -> Diagnosis:
        refused: dict[str, Mask] = {}
        events: set[WakeEvent] = set()
        left = reached = self._ledger.nodes.present
        previous, everywhere, volume_error = (False, False), False, False
        reason = Reason.UNSCHEDULABLE
        for failure in self.refusals(view, free):
            group = failure.shortage, failure.volumes
            if group != previous or not any(group):
                reached = left
            previous = group
            everywhere |= failure.everywhere
            reason = failure.instead or reason
            if failure.everywhere:  # It decides the reason even where others come first.
                events.update(failure.wake_events)
            if (nodes := reached & failure.nodes).any():
                refused[failure.reason] = refused.get(failure.reason, nodes) | nodes
                events.update(failure.wake_events)
                volume_error |= failure.volumes
                left = left & ~nodes
        reasons = Counter({key: int(np.count_nonzero(nodes)) for key, nodes in refused.items()})
        count = self._ledger.nodes.count
        return Diagnosis(count, reasons, frozenset(events), not everywhere, volume_error, reason)

    def _after_resources(self, view: View, *, peers: bool = True) -> Iterator[FilterFailure]:
        ledger, task = self._ledger, self.task
        if task.constraints.claims or task.constraints.disks:
            yield from (failure._replace(volumes=True) for failure in self._for_volumes(view))
        if task.constraints.spread and peers:
            yield from topology_spread.refusals(ledger, task, view)
        if task.constraints.affinity and peers:
            yield pod_affinity.affinity_filter(ledger, task, view)
        yield from pod_affinity.anti_affinity_filter(ledger, task, view)

    def _for_volumes(self, view: View) -> Iterator[FilterFailure]:
        ledger, found = self._ledger, self.claims
        for problem in found.problems:
            yield FilterFailure(
                problem, ledger.nodes.present, tuple(found.wake_events), everywhere=True
            )
        yield from restrictions.refusals(ledger, self.task, found, view)
        if self._volumes:
            yield from self._volumes.bound_refusals()
            if view is not View.ACTUAL:  # An assumed pod has chosen its volumes.
                yield from self._volumes.unbound_refusals()
