"""The judge of devices: what the claims hold, as any client of the API sees it.

Pods and claims come by different watches, so they are put in order by their resource versions.
"""

import math
from collections import defaultdict
from typing import NamedTuple

from berth.sandbox.mirror import Mirror

GPU_BYTES = 40 * 2**30
_UNITS = {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30}


class State(NamedTuple):
    """A claim from one version on."""

    version: int
    node: str = ""
    pods: frozenset = frozenset()


class Use(NamedTuple):
    """A pod that was bound and had not ended at a version. A claim that it lacks is None."""

    version: int
    name: str
    uid: str
    node: str
    claims: tuple


class Claims:
    def __init__(self):
        self.given_twice = set()
        self.allocations = 0
        self._held = {}
        """By claim, each of its devices with the bytes that it takes."""
        self._history = defaultdict(list)
        self._uses = []
        self._running = set()
        self._version = 0
        self._gaps = []
        """The spans of versions in which claims may have changed unseen."""
        self._listing = False

    def changed(self, claim):
        name, status = claim["metadata"]["name"], claim.get("status", {})
        if not (allocation := status.get("allocation")):
            self.removed(claim)
            return
        self.allocations += name not in self._held
        results = allocation["devices"]["results"]
        self._held[name] = [(f"{each['pool']}/{each['device']}", _taken(each)) for each in results]
        [node] = allocation["nodeSelector"]["nodeSelectorTerms"][0]["matchFields"][0]["values"]
        self._note(claim, node, frozenset(each["uid"] for each in status.get("reservedFor", ())))
        self._count()

    def removed(self, claim):
        self._held.pop(claim["metadata"]["name"], None)
        self._note(claim)

    def watch_broke(self):
        if not self._listing:
            self._gaps.append((self._version, math.inf))
        self._listing = True

    def listed(self, version):
        """A list comes in no order, so it is judged only as a whole."""
        self._gaps[-1] = self._gaps[-1][0], version
        self._listing, self._version = False, version
        self._count()

    def note_pod(self, pod, *, over):
        """A pod must have its devices up to the very change that ends it."""
        metadata, node = pod["metadata"], pod["spec"].get("nodeName")
        uid, claims = metadata["uid"], tuple(_claims_of(pod))
        if node and claims and (uid in self._running or not over):
            self._uses.append(Use(_version(pod), metadata["name"], uid, node, claims))
            (self._running.discard if over else self._running.add)(uid)

    def left_allocated(self):
        return sorted(self._held)

    def bound_without(self):
        """The pods that were bound while a claim was not allocated for them on their node."""
        faults = set()
        for use in self._uses:
            if any(start < use.version < end for start, end in self._gaps):
                continue
            for name in use.claims:
                earlier = [each for each in self._history[name] if each.version <= use.version]
                state = earlier[-1] if earlier else State(0)
                if state.node != use.node or use.uid not in state.pods:
                    faults.add(f"{use.name} on {use.node} lacked claim {name}")
        return sorted(faults)

    def _note(self, claim, *held):
        """What a list shows to be gone comes with its old version."""
        version = max(_version(claim), self._version + 1)
        self._history[claim["metadata"]["name"]].append(State(version, *held))
        if not self._listing:
            self._version = version

    def _count(self):
        holders = defaultdict(list)
        for name, devices in () if self._listing else self._held.items():
            for device, taken in devices:
                holders[device].append((name, taken))
        for device, shares in holders.items():
            if sum(taken for _, taken in shares) > GPU_BYTES:
                self.given_twice.add(f"{device} went to {sorted(name for name, _ in shares)}")


class ClaimWatch(Mirror):
    """Tells the judge of each claim, and of each gap in the watch."""

    def __init__(self, api, path, claims):
        super().__init__(api, path, changed=claims.changed, removed=claims.removed)
        self._claims = claims

    async def _list(self):
        self._claims.watch_broke()
        version = await super()._list()
        self._claims.listed(int(version))
        return version


def _version(item):
    return int(item["metadata"]["resourceVersion"])


def _taken(result):
    if "shareID" not in result:
        return GPU_BYTES
    text = result["consumedCapacity"]["memory"]
    return int(text) if text.isdecimal() else int(text[:-2]) * _UNITS[text[-2:]]


def _claims_of(pod):
    """No node of the run has a device plugin, so an extended resource needs a claim too."""
    spec, status = pod["spec"], pod["status"]
    made = {each["name"]: each for each in status.get("resourceClaimStatuses", ())}
    for entry in spec.get("resourceClaims", ()):
        yield made.get(entry["name"], entry).get("resourceClaimName")
    if "nvidia.com/gpu" in spec["containers"][0].get("resources", {}).get("requests", {}):
        yield status.get("extendedResourceClaimStatus", {}).get("resourceClaimName")
