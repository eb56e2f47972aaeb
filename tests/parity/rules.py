"""The hard rules: how to make a pod that puts each to the test, and how to see that it did."""

from collections.abc import Callable
from typing import NamedTuple

from berth.placement import pod_affinity, ports, taints, topology_spread
from berth.placement.node_affinity import REASON as NODE_AFFINITY
from berth.placement.volumes import binding
from berth.placement.volumes import restrictions as conflicts
from tests.parity import pods
from tests.parity.storage import Storage

GATED = "it has a scheduling gate"
_SHORT = "Insufficient"
_CLAIM = "persistentvolumeclaim"


class Rule(NamedTuple):
    name: str
    reason: str
    """How Berth's refusal begins."""
    draw: Callable | None = None
    """Adds to a pod what the rule is about. Without it, the rule applies to every pod."""
    applies: Callable = lambda scene, node: True
    """Whether the rule has a say about this node."""

    @property
    def needs_storage(self):
        return self.draw in vars(Storage).values()


def _hosts(feature):
    return lambda scene, node: feature in scene.features_on[node.name]


def _tainted(scene, node):
    return any(taint.effect != "PreferNoSchedule" for taint in node.taints)


# A pod's features are drawn in this order.
RULES = (
    Rule("requests", _SHORT, pods.requests),
    Rule("extended resources", _SHORT, pods.other_resources),
    Rule("init containers", _SHORT, pods.init_containers),
    Rule("sidecars", _SHORT, pods.sidecars),
    Rule("overhead", _SHORT, pods.overhead),
    Rule("pod-level resources", _SHORT, pods.pod_resources),
    Rule("in-place resize", _SHORT, applies=_hosts(pods.resizing)),
    Rule("pod count", "Too many pods"),
    Rule("host ports", ports.REASON, pods.host_ports, _hosts(pods.host_ports)),
    Rule("cordon", taints.CORDONED, pods.cordon_toleration, lambda scene, node: node.cordoned),
    Rule("taints", taints.REASON, pods.tolerations, _tainted),
    Rule("node selector", NODE_AFFINITY, pods.node_selector),
    Rule("node affinity", NODE_AFFINITY, pods.node_affinity),
    Rule("pod affinity", pod_affinity.AFFINITY, pods.affinity),
    Rule("pod affinity, namespaces", pod_affinity.AFFINITY, pods.affinity_across_namespaces),
    Rule("anti-affinity", pod_affinity.ANTI_AFFINITY, pods.anti_affinity),
    Rule(
        "anti-affinity, namespaces",
        pod_affinity.ANTI_AFFINITY,
        pods.anti_affinity_across_namespaces,
    ),
    Rule("others' anti-affinity", pod_affinity.EXISTING, applies=_hosts(pods.anti_affinity)),
    Rule("spread", topology_spread.REASON, pods.spread),
    Rule("spread, minDomains", topology_spread.REASON, pods.spread_min_domains),
    Rule("spread, nodeAffinityPolicy", topology_spread.REASON, pods.spread_affinity_policy),
    Rule("spread, nodeTaintsPolicy", topology_spread.REASON, pods.spread_taints_policy),
    Rule("scheduling gates", GATED, pods.gates),
    Rule("usable claims", _CLAIM, Storage.unusable),
    Rule("ephemeral volumes", _CLAIM, Storage.ephemeral),
    Rule("volume node affinity", binding.AFFINITY, Storage.bound),
    Rule("volume zone labels", binding.ZONE, Storage.zonal),
    Rule("static volumes", binding.NO_VOLUME, Storage.static),
    Rule("dynamic provisioning", binding.NO_VOLUME, Storage.dynamic),
    Rule("allowedTopologies", binding.NO_VOLUME, Storage.allowed_topologies),
    Rule("selected node", binding.ELSEWHERE, Storage.selected),
    Rule("storage capacity", binding.NO_SPACE, Storage.capacity),
    Rule("attach limits", conflicts.LIMIT, Storage.attached),
    Rule("ReadWriteOncePod", conflicts.ONE_POD, Storage.single_user),
    Rule("inline disks", conflicts.DISK, Storage.inline_disk, _hosts(Storage.inline_disk)),
)
