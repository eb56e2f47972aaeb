"""The judge of quota and usage: what the teams' pods hold, as any client of the API sees it."""

import time
from collections import Counter
from dataclasses import dataclass

QUEUE = "berth.dev/queue"
LOST_SECONDS = 60
"""How much usage one change of leader may lose."""
LAG_SECONDS = 5
"""How far apart Berth and the observer may see one change of a pod."""


@dataclass
class Stay:
    """One pod's, of one CPU. Berth holds its room from some time between `seen` and `bound`."""

    queue: str
    seen: float
    flavor: str = ""
    bound: float | None = None
    ended: float | None = None


class Meter:
    def __init__(self, clock=time.monotonic):
        self._clock = clock
        self.flavors = {}
        """Of each node."""
        self.limits = {}
        """In CPUs, by queue and flavor."""
        self.passed_limits = set()
        self.present = Counter()
        """By queue, the pods that have not ended."""
        self._stays = {}
        self._running = {}
        """By queue and flavor, the node of each pod that is not leaving."""
        self._held, self._peaks = Counter(), Counter()
        self._calm_since = float("inf")

    def note(self, pod, deleted_nodes, *, over):
        metadata, node, now = pod["metadata"], pod["spec"].get("nodeName"), self._clock()
        name, queue = metadata["name"], metadata.get("labels", {}).get(QUEUE)
        if queue and name not in self._stays:
            self._stays[name] = Stay(queue, now)
            self.present[queue] += 1
        if not (stay := self._stays.get(name)) or stay.ended is not None:
            return
        key = queue, self.flavors.get(node, "")
        running = self._running.setdefault(key, {})
        if node and stay.bound is None:
            stay.flavor, stay.bound, running[name] = key[1], now, node
            self._held[key] += 1
            self._peaks[key] = max(self._peaks[key], self._held[key])
        if over or "deletionTimestamp" in metadata:
            running.pop(name, None)
        if over:
            stay.ended = now
            self.present[queue] -= 1
            self._held[key] -= bool(node)
        live = sorted(each for each, at in running.items() if at not in deleted_nodes)
        if len(live) > self.limits.get(key, len(live)):
            self.passed_limits.add(f"{key} ran {live}")

    def calm(self):
        """No leader is deposed from now on, so a pod that still runs must be counted in full."""
        self._calm_since = self._clock()

    def miscounts(self, usages, takeovers):
        """Compare the Usage objects with the stays, once the workloads are gone."""
        stored = _cpu_seconds(usages)
        most, least, at_risk = Counter(), Counter(), Counter()
        for stay in self._stays.values():
            ended = stay.ended or self._clock()  # Its deletion may be on its way.
            # Room that was held for a Binding that failed counts too, on any flavor.
            for flavor in set(self.flavors.values()):
                end = ended if stay.bound is None or flavor == stay.flavor else stay.bound
                most[stay.queue, flavor] += end - stay.seen + LAG_SECONDS * (flavor == stay.flavor)
            if stay.bound is not None:
                key, held = (stay.queue, stay.flavor), ended - stay.bound - LAG_SECONDS
                least[key] += max(held, 0)
                at_risk[key] += max(held, 0) * (ended < self._calm_since)
        faults = []
        for key in sorted(most):
            low = least[key] - min(at_risk[key], self._peaks[key] * LOST_SECONDS * takeovers)
            if not low <= stored[key] <= most[key]:
                faults.append(
                    f"{key} has {stored[key]:.1f} CPU-seconds, not {low:.1f} to {most[key]:.1f}"
                )
        return faults


def _cpu_seconds(usages):
    seconds = Counter()
    for usage in usages:
        for queue, use in usage["spec"].get("queues", {}).items():
            for flavor, hours in use.get("hours", {}).items():
                seconds[queue, flavor] += hours.get("cpu", 0) * 3600
    return seconds
