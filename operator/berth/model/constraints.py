"""A pod's placement constraints, other than its resource requests."""

from dataclasses import dataclass
from typing import NamedTuple

from berth.model.selectors import PodSelector, Selector, Terms, int64

ANY_ADDRESS = "0.0.0.0"


class Taint(NamedTuple):
    key: str
    value: str
    effect: str


CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")


class Toleration(NamedTuple):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""

    def tolerates(self, taint: Taint) -> bool:
        return (
            self.effect in ("", taint.effect)
            and self.key in ("", taint.key)
            and self._admits(taint.value)
        )

    def _admits(self, value: str) -> bool:
        if self.operator not in ("Gt", "Lt"):
            return self.operator == "Exists" or self.value == value
        bound, number = _decimal(self.value), _decimal(value)
        if bound is None or number is None:
            return False
        return number > bound if self.operator == "Gt" else number < bound


def _decimal(text: str) -> int | None:
    """Stricter than in node affinity: no plus sign and no leading zero."""
    number = int64(text)
    return number if str(number) == text else None


def untolerated(taints: tuple[Taint, ...], tolerations: tuple[Toleration, ...]) -> list[Taint]:
    return [taint for taint in taints if not any(each.tolerates(taint) for each in tolerations)]


class HostPort(NamedTuple):
    protocol: str
    port: int
    address: str = ANY_ADDRESS


class Disk(NamedTuple):
    """A disk named in the pod itself. Pods on one node share it only if none is exclusive."""

    identity: str
    exclusive: bool
    driver: str = ""


class PVCRef(NamedTuple):
    name: str
    ephemeral: bool = False


class PodTerm(NamedTuple):
    """An affinity term. The weight is a preferred term's, and negative for anti-affinity."""

    pods: PodSelector
    topology: str
    weight: int = 0


class Spread(NamedTuple):
    pods: PodSelector
    topology: str
    max_skew: int
    hard: bool
    min_domains: int = 1
    honours_affinity: bool = True
    honours_taints: bool = False
    implied: bool = False
    """This is a default constraint, for a pod that declares none."""


class NodeRules(NamedTuple):
    """The constraints whose answer depends on the nodes alone, not on what runs there."""

    affinity: Terms | None = None
    tolerations: tuple[Toleration, ...] = ()
    pinned_to: str = ""
    features: frozenset[str] = frozenset()
    """What the node must declare."""
    node_groups: Selector = ()
    """What its queue requires. Only `Ledger.node_rules` sets it."""


@dataclass(frozen=True, slots=True)
class Constraints:
    nodes: NodeRules = NodeRules()  # noqa: RUF009
    preferred_nodes: tuple[tuple[int, Terms], ...] = ()
    ports: tuple[HostPort, ...] = ()
    affinity: tuple[PodTerm, ...] = ()
    anti_affinity: tuple[PodTerm, ...] = ()
    preferred_pods: tuple[PodTerm, ...] = ()
    spread: tuple[Spread, ...] = ()
    claims: tuple[PVCRef, ...] = ()
    disks: tuple[Disk, ...] = ()
    images: tuple[str, ...] = ()


UNCONSTRAINED = Constraints()
