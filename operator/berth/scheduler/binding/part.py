"""The steps that each part of an allocation has, beyond its node and amounts."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from berth.ledger.devices.window import Window
from berth.ledger.events import WakeEvent
from berth.ledger.index.node_info import NodeInfo
from berth.ledger.ledger import Ledger
from berth.model.holds import Allocation, Hold
from berth.model.pods import Pod
from berth.model.tasks import Reason
from berth.placement.filter import PodFilter
from berth.scheduler.decisions import Decision


class Progress(NamedTuple):
    awaited: list[str]
    """What is not ready yet."""
    failures: list[str]
    """Every cause for which something never will be."""
    is_writing: bool = False
    """It waits only for Berth's own write, which is too brief to tell the pod about."""


class AllocationPart(Protocol):
    """Something that must be chosen with the node, and made ready before the Binding.

    There is no step to release it: the ledger derives all that is reserved from the hold, so it
    goes with the hold. Nor is there one to recover it: `reserve` is run again on the recorded
    node, and finds what was written before the restart. A write that would outlast the hold is
    undone by a controller, which goes by the objects alone.
    """

    name: str
    failure_reason: str
    """The reason of the event that says that it failed."""
    waiting_reason: Reason

    def reserve(
        self, pod_filter: PodFilter, node_info: NodeInfo, allocation: Allocation, window: Window
    ) -> Allocation | None:
        """Add to the allocation what the task needs on this node. None if it is not to be had."""

    def pre_bind(self, ledger: Ledger, pod: Pod, hold: Hold) -> Decision | None:
        """The write that makes it ready, if any. Making it twice must do no harm."""

    def check(self, ledger: Ledger, pod: Pod, hold: Hold, *, late: bool) -> Progress:
        """How far it has come. With `late`, what is not ready has failed."""

    def wake_events(self, ledger: Ledger, pod: Pod, hold: Hold) -> Iterable[WakeEvent]:
        """The events after which `check` may answer otherwise."""
