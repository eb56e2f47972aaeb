"""The judge of moves and maintenance windows."""

import time
from collections import defaultdict
from datetime import datetime

BUDGET = "budget"
"""The label of the pods under one disruption budget, of which one must stay."""
RIVAL = "rival"
"""The label of a pod that fits only in the room that is held for a move."""


class Disruptions:
    def __init__(self):
        self.moves = self.windows = self.drained = 0
        self.lost_places, self.broken_budgets, self.breached_windows = set(), set(), set()
        self.budgets = set()
        """Those that are in force."""
        self._staying = defaultdict(set)
        self._closed = {}

    def close(self, node, until):
        """Berth knows of a window, so no pod that is created from now may run on this node."""
        self._closed[node] = time.time(), until

    def note_pod(self, pod, *, over):
        metadata, node, now = pod["metadata"], pod["spec"].get("nodeName"), time.time()
        name, uid, labels = metadata["name"], metadata["uid"], metadata.get("labels", {})
        since, until = self._closed.get(node, (0, 0))
        if (
            now < until
            and datetime.fromisoformat(metadata["creationTimestamp"]).timestamp() > since
        ):
            self.breached_windows.add(f"{name} was bound to {node}")
        if node and RIVAL in labels:
            self.lost_places.add(f"{name} was bound to {node}")
        if budget := labels.get(BUDGET):
            stays = node and not over and "deletionTimestamp" not in metadata
            (self._staying[budget].add if stays else self._staying[budget].discard)(uid)
            if budget in self.budgets and not self._staying[budget]:
                self.broken_budgets.add(budget)
