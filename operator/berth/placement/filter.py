"""All hard rules together: where one pod may go, and why not elsewhere."""

from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from berth.ledger.holds import VolumeChoice
from berth.ledger.index.node_info import Room
from berth.ledger.index.node_table import Mask
from berth.ledger.ledger import Ledger
from berth.model.pods import Pod
from berth.model.times import NEVER
from berth.placement import eligibility, pod_affinity, ports, resources, topology_spread
from berth.placement.base import Refusal, When, any_in
from berth.placement.resources import Free
from berth.placement.volumes import pvcs, restrictions
from berth.placement.volumes.binding import VolumePlan


class Diagnosis(NamedTuple):
    nodes: int
    reasons: Counter[str]
    """How many nodes each reason was the first to refuse."""
    topics: frozenset[Hashable]
    more_nodes_help: bool
    volume_error: bool = False
    """A node that had room could not have the pod's volumes."""

    @property
    def message(self) -> str:
        if not self.nodes:
            return "no nodes available to schedule pods"
        reasons = ", ".join(sorted(f"{count} {reason}" for reason, count in self.reasons.items()))
        return f"0/{self.nodes} nodes are available: {reasons}."


class Fit:
    """The answers follow the ledger as it changes, except that volumes are matched only once."""

    def __init__(self, ledger: Ledger, pod: Pod, within: Mask | None = None) -> None:
        self._ledger = ledger
        self.pod = pod
        self._within = within
        self.eligible = eligibility.eligible(ledger, pod.constraints.nodes)
        if within is not None:
            self.eligible = self.eligible & within
        self.claims = pvcs.of(ledger, pod)
        self._volumes = VolumePlan(ledger, self.claims) if self.claims.all else None

    def nodes(self, when: When, free: Free | None = None) -> Mask:
        requests = self.pod.requests
        free = free or resources.free(self._ledger.nodes, requests, when)
        mask = resources.enough(requests, free, self.eligible)
        return self.allowed(when, mask) if any_in(mask) else mask

    def allowed(self, when: When, among: Mask) -> Mask:
        """The nodes that pass every rule but room."""
        for refusal in self.conflicts(when):
            among = among & ~refusal.nodes
        return among

    def on(self, room: Room, when: When, until: float = NEVER) -> bool:
        """Whether it may go on one node, needing the room only until the time given."""
        return (
            bool(self.eligible[room.row])
            and resources.fit_on(room, self.pod.requests, when, until)
            and not any(refusal.nodes[room.row] for refusal in self.conflicts(when))
        )

    def volumes_on(self, room: Room) -> tuple[VolumeChoice, ...]:
        return self._volumes.choices(room.row) if self._volumes else ()

    def conflicts(self, when: When) -> Iterator[Refusal]:
        """The rules other than room whose answers depend on other pods, or on volumes."""
        if self.pod.constraints.ports:
            return chain(ports.refusals(self._ledger, self.pod, when), self._after_room(when))
        return self._after_room(when)

    def refusals(self, when: When, free: Free | None = None) -> Iterator[Refusal]:
        """Every rule's answer, in kube-scheduler's order."""
        ledger, pod = self._ledger, self.pod
        yield from eligibility.refusals(ledger, pod.constraints.nodes)
        if self._within is not None:
            yield Refusal("node(s) were outside the gang's topology domain", ~self._within)
        yield from ports.refusals(ledger, pod, when)
        free = free or resources.free(ledger.nodes, pod.requests, when)
        yield from resources.refusals(pod.requests, free)
        yield from self._after_room(when)

    def diagnose(self, when: When, free: Free | None = None) -> Diagnosis:
        refused: dict[str, Mask] = {}
        topics: set[Hashable] = set()
        left = reached = self._ledger.nodes.present
        previous, everywhere, volume_error = (False, False), False, False
        for refusal in self.refusals(when, free):
            group = refusal.shortage, refusal.volumes
            if group != previous or not any(group):
                reached = left
            previous = group
            everywhere |= refusal.everywhere
            if (nodes := reached & refusal.nodes).any():
                refused[refusal.reason] = refused.get(refusal.reason, nodes) | nodes
                topics.update(refusal.topics)
                volume_error |= refusal.volumes
                left = left & ~nodes
        reasons = Counter({key: int(np.count_nonzero(nodes)) for key, nodes in refused.items()})
        count = self._ledger.nodes.count
        return Diagnosis(count, reasons, frozenset(topics), not everywhere, volume_error)

    def _after_room(self, when: When) -> Iterator[Refusal]:
        ledger, pod = self._ledger, self.pod
        if pod.constraints.claims or pod.constraints.disks:
            yield from (refusal._replace(volumes=True) for refusal in self._for_volumes(when))
        if pod.constraints.spread:
            yield from topology_spread.refusals(ledger, pod, when)
        if pod.constraints.affinity:
            yield pod_affinity.attraction(ledger, pod, when)
        yield from pod_affinity.repulsions(ledger, pod, when)

    def _for_volumes(self, when: When) -> Iterator[Refusal]:
        ledger, found = self._ledger, self.claims
        for problem in found.problems:
            yield Refusal(problem, ledger.nodes.present, tuple(found.topics), everywhere=True)
        yield from restrictions.refusals(ledger, self.pod, found, when)
        if self._volumes:
            yield from self._volumes.refusals()
