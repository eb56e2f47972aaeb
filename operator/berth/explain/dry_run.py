"""Run the scheduler on a copy of the cluster, applying its writes only to that copy."""

from collections.abc import Sequence

from berth.explain import devices
from berth.ledger.ledger import Ledger
from berth.model.holds import Hold
from berth.model.objects import Object
from berth.model.pods import Pod
from berth.scheduler.decisions import (
    AllocateDevices,
    Bind,
    DeallocateDevices,
    ReadWorkload,
    WriteStatus,
)
from berth.scheduler.interpreter import Interpreter
from berth.scheduler.scheduler import Scheduler

_MOST_CYCLES = 50
_APPLIED = (AllocateDevices, Bind, DeallocateDevices, ReadWorkload, WriteStatus)


class DryRunScheduler:
    """Shows the scheduler's next decisions. Time is frozen, so no pod ends or finishes eviction."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._scheduler = Scheduler(ledger)
        self._interpreter = Interpreter(self._scheduler)
        self.context = self._scheduler.context
        self.bound: dict[str, Hold] = {}
        """The hold of each pod that was bound in the dry run but not in the cluster, by UID."""
        self.conditions: dict[str, list[str]] = {}
        """By pod, the binding conditions that the dry run took for true."""
        self._settle()

    def add(self, values: Sequence[Object]) -> None:
        """Add objects after the already pending tasks were tried: first non-pods, then pods."""
        for pods in (False, True):
            for value in values:
                if isinstance(value, Pod) is pods:
                    self.ledger.put(value)
            self._settle()

    def _settle(self) -> None:
        """Run cycles until none is due, applying only Bindings, claims, statuses and reads.

        Evictions and volume writes stay in flight, so that they can be shown as upcoming.
        """
        for _ in range(_MOST_CYCLES):
            for decision in self._scheduler.run_cycle(self.ledger.now):
                if isinstance(decision, Bind):
                    self.bound[decision.pod.uid] = decision.hold
                if isinstance(decision, AllocateDevices):
                    pod = self.ledger.task(decision.pod.uid) or decision.pod
                    given = devices.given(pod, decision.hold.allocation.devices)
                    self.conditions[pod.uid] = devices.conditions(self.ledger, pod, given)
                if isinstance(decision, _APPLIED):
                    self._interpreter.carry_out(decision)
            if self._scheduler.next_cycle_at > self.ledger.now:
                return
