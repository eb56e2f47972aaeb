"""The judge. It sees the pods as any client of the API does, and shares no code with Berth."""

import asyncio
import json
import re
import time
from collections import defaultdict
from dataclasses import dataclass, field

from tests.chaos.claims import Claims
from tests.chaos.disruptions import Disruptions
from tests.chaos.meter import Meter
from tests.e2e.cluster import condition

GANG, GANG_MIN = "berth.dev/gang", "berth.dev/gang-min"
CURRENT_OWNER = "berth.dev/reservation-current-owner"
GIBIBYTES = "gibibytes"
"""The label that says how much GPU memory a pod stands for. Such a pod asks for no CPU."""
PARTLY_BOUND_SECONDS = 120
"""Room for a gang's start timeout to pass, with a few changes of leader in between."""


@dataclass
class Gang:
    minimum: int
    ever_bound: set = field(default_factory=set)
    running: set = field(default_factory=set)
    partial_since: float | None = None

    @property
    def started(self):
        return len(self.ever_bound) >= self.minimum


@dataclass(frozen=True)
class Need:
    """What may cause evictions: a pod, or a whole gang."""

    name: str
    members: int
    size: int
    for_devices: bool


class Observer:
    def __init__(self):
        self.pods = {}
        self.gangs = {}
        self.bound = set()
        self.refusals = {}
        self.deleted_nodes = set()
        self.domains = {}
        """The zone and rack of each node."""
        self._segments = defaultdict(dict)
        self.split_segments = set()
        self.meter = Meter()
        self.claims = Claims()
        self.disruptions = Disruptions()
        self._needs = {}
        self._victims = defaultdict(dict)
        self._lingered = set()
        self._waiters = {}

    def changed(self, pod):
        self.pods[pod["metadata"]["name"]] = pod
        self._note(pod, present=True)

    def removed(self, pod):
        self.pods.pop(pod["metadata"]["name"], None)
        self._note(pod, present=False)

    def ended(self, name):
        """A future that is done once the pod has finished or is gone. Ask before creating it."""
        return self._waiters.setdefault(name, asyncio.get_running_loop().create_future())

    @property
    def evictions(self):
        return sum(map(len, self._victims.values()))

    @property
    def evictions_for_devices(self):
        return sum(len(victims) for need, victims in self._victims.items() if need.for_devices)

    def is_marked(self, name):
        """Whether a pod runs on with the condition `DisruptionTarget`."""
        pod = self.pods.get(name)
        staying = pod and "deletionTimestamp" not in pod["metadata"]
        return bool(staying and condition(pod, "DisruptionTarget"))

    def partly_bound(self):
        """Gangs that are below their minimum now, or once stayed so for too long."""
        now = {name for name, gang in self.gangs.items() if gang.partial_since}
        return sorted(now | self._lingered)

    def forget_victims(self, node):
        """A window has closed the node, so what was cleared there may be taken again elsewhere."""
        for victims in self._victims.values():
            victims |= {name: (None, 0) for name, (at, _) in victims.items() if at == node}

    def repeated_evictions(self):
        """Needs that took more victims than one plan can account for.

        A plan clears one node for each member, and takes no victim that it could do without.
        What was cleared on a node that was then deleted is lost, and may be taken again.
        """
        faults = []
        for need, victims in self._victims.items():
            sizes = defaultdict(list)
            for node, size in victims.values():
                if node and node not in self.deleted_nodes:
                    sizes[node].append(size)
            wanted = need.members * need.size
            if len(sizes) > need.members or any(sum(s) - min(s) >= wanted for s in sizes.values()):
                faults.append(f"{need.name} took {victims}")
        return faults

    def _note(self, pod, *, present):
        metadata, status, node = pod["metadata"], pod["status"], pod["spec"].get("nodeName")
        name, annotations = metadata["name"], metadata.get("annotations", {})
        over = not present or status["phase"] in ("Succeeded", "Failed")
        leaving = "deletionTimestamp" in metadata
        size = int(annotations.get(GANG_MIN, 1))
        for_devices = GIBIBYTES in metadata.get("labels", {})
        need = Need(annotations.get(GANG, name), size, _size(pod), for_devices)
        self._needs[metadata["uid"]] = need
        self.claims.note_pod(pod, over=over)
        self.disruptions.note_pod(pod, over=over)
        self.meter.note(pod, self.deleted_nodes, over=over)
        if node:
            self.bound.add(name)
        if status.get("message", "").startswith("Pod was rejected"):
            self.refusals[name] = f"{name} on {node}: {status['message']}"
        if node and "berth.dev/segment-size" in annotations:
            segment = annotations[GANG], int(annotations["berth.dev/rank"]) // 2
            self._note_segment(segment, name, node, not (over or leaving))
        if GANG in annotations:
            self._note_member(annotations[GANG], size, name, node, not (over or leaving))
        elif leaving and not over and (need := self._needs.get(_beneficiary(pod))):
            self._victims[need][name] = node, _size(pod)
        if over and (waiter := self._waiters.pop(name, None)) and not waiter.done():
            waiter.set_result(None)

    def _note_segment(self, segment, name, node, alive):
        nodes = self._segments[segment]
        nodes[name] = node if alive else None
        live = set(filter(None, nodes.values())) - self.deleted_nodes
        if len({self.domains[each] for each in live}) > 1:
            self.split_segments.add(f"{segment} is on {sorted(live)}")

    def _note_member(self, gang_name, minimum, name, node, alive):
        gang, now = self.gangs.setdefault(gang_name, Gang(minimum)), time.monotonic()
        if gang.partial_since and now - gang.partial_since > PARTLY_BOUND_SECONDS:
            self._lingered.add(gang_name)
        if node:
            gang.ever_bound.add(name)
            (gang.running.add if alive else gang.running.discard)(name)
        partial = gang.running and not gang.started
        gang.partial_since = (gang.partial_since or now) if partial else None


def leavers_first(pod):
    """The order in which to take in a list, so that nobody seems to overlap with a predecessor."""
    ended = pod["status"]["phase"] in ("Succeeded", "Failed")
    return int(not ended and "deletionTimestamp" not in pod["metadata"])


def _size(pod):
    cpu = pod["spec"]["containers"][0]["resources"].get("requests", {}).get("cpu", 0)
    return int(pod["metadata"].get("labels", {}).get(GIBIBYTES, cpu))


def _beneficiary(victim):
    if owner := victim["metadata"].get("annotations", {}).get(CURRENT_OWNER):
        return json.loads(owner)["uid"]
    match = re.search(r"\(for (\S+)\)$", condition(victim, "DisruptionTarget").get("message", ""))
    return match and match[1]
