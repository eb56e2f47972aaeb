"""A scene is a random cluster with pending pods. Each of those pods is one case."""

import random
from collections import defaultdict

from tests import objects
from tests.parity import pods
from tests.parity.rules import RULES
from tests.parity.storage import BETA_ZONE, Storage

_DRAWN = [rule for rule in RULES if rule.draw]
_RESIDENTS = 18
# What the pods that are already on nodes have, and how often.
_FEATURES = {
    pods.requests: 0.3,
    pods.other_resources: 0.1,
    pods.sidecars: 0.1,
    pods.overhead: 0.05,
    pods.pod_resources: 0.05,
    pods.host_ports: 0.4,
    pods.resizing: 0.15,
    pods.affinity: 0.1,
    pods.anti_affinity: 0.08,
    pods.anti_affinity_across_namespaces: 0.04,
}
_VOLUMES = {Storage.attached: 0.3, Storage.single_user: 0.15, Storage.inline_disk: 0.3}


class Scene:
    def __init__(self, seed, size):
        self.seed = seed
        self._dice = dice = random.Random(seed)
        self._storage = Storage(dice)
        self.features_on = defaultdict(set)
        self.cases = {}
        """For each pending pod's name, the rules that it was drawn for."""
        self.manifests = [
            *map(self._node, pods.NODES),
            *(self._resident(f"resident-{index}") for index in range(_RESIDENTS)),
            *map(self._pending, range(size)),
            *self._storage.manifests,
        ]

    def _node(self, name):
        dice = self._dice
        labels = pods.labels(dice, pods.NODE_LABELS, 0.85)
        labels |= pods.labels(dice, {BETA_ZONE: pods.NODE_LABELS[objects.ZONE]}, 0.15)
        taints = [
            objects.taint(key, dice.choice([None, "yes"]), dice.choice(pods.EFFECTS))
            for key in pods.TAINT_KEYS
            if dice.random() < 0.15
        ]
        others = {objects.GPU: ["1", "2"], "ephemeral-storage": ["3Gi"], "hugepages-2Mi": ["8Mi"]}
        return objects.node(
            name,
            dice.choice(["1", "2", "3", "4"]),
            dice.choice(["2Gi", "3Gi", "4G"]),
            pods=dice.choice([3, 4, 110, 110, 110]),
            resources=pods.labels(dice, others, 0.7),
            labels=labels,
            taints=taints,
            unschedulable=dice.random() < 0.12,
        )

    def _resident(self, name):
        dice = self._dice
        pod = pods.plain(dice, name)
        node = pod["spec"]["nodeName"] = dice.choice([*pods.NODES, *pods.NODES, "gone"])
        for features, source in ((_FEATURES, dice), (_VOLUMES, self._storage)):
            for draw, chance in features.items():
                if dice.random() < chance:
                    draw(source, pod)
                    self.features_on[node].add(draw)
        if dice.random() < 0.1:
            pod.setdefault("status", {})["phase"] = dice.choice(["Succeeded", "Failed"])
        elif dice.random() < 0.15:
            pod["metadata"]["deletionTimestamp"] = "now"
        return pod

    def _pending(self, index):
        dice, name = self._dice, f"case-{index}"
        pod = pods.plain(dice, name)
        chosen = {_DRAWN[index % len(_DRAWN)], *dice.sample(_DRAWN, dice.choice([0, 0, 1, 2]))}
        self.cases[name] = chosen
        for rule in _DRAWN:
            if rule in chosen:
                rule.draw(self._storage if rule.needs_storage else dice, pod)
        return pod
