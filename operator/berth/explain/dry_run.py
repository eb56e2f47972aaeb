"""Running the scheduler over a copy of the cluster, with the writes made to that copy alone."""

from collections.abc import Sequence

from berth.ledger.ledger import Ledger
from berth.model.holds import Hold
from berth.model.objects import Object
from berth.model.pods import Pod
from berth.scheduler.decisions import Bind, WriteStatus
from berth.scheduler.interpreter import Interpreter
from berth.scheduler.scheduler import Scheduler

_MOST_CYCLES = 50


class DryRunScheduler:
    """The clock stands still, so nothing ends and no victim leaves: this is what happens first."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._scheduler = Scheduler(ledger)
        self._interpreter = Interpreter(self._scheduler)
        self.context = self._scheduler.context
        self.bound: dict[str, Hold] = {}
        """The pods that were bound here and not in the cluster, each with the hold that it had."""
        self._settle()

    def add(self, values: Sequence[Object]) -> None:
        """Add objects, once those who were waiting have had their turn. Pods are added last."""
        for pods in (False, True):
            for value in values:
                if isinstance(value, Pod) is pods:
                    self.ledger.put(value)
            self._settle()

    def _settle(self) -> None:
        """Evictions and volume writes stay in flight, so that they can be shown as to come."""
        for _ in range(_MOST_CYCLES):
            for decision in self._scheduler.run_cycle(self.ledger.now):
                if isinstance(decision, Bind):
                    self.bound[decision.pod.uid] = decision.hold
                if isinstance(decision, Bind | WriteStatus):
                    self._interpreter.carry_out(decision)
            if self._scheduler.next_cycle_at > self.ledger.now:
                return
