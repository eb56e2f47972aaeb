"""Running the scheduler over a copy of the cluster, with the writes made to that copy alone."""

from collections.abc import Sequence
from dataclasses import replace

from berth.ledger.holds import Hold
from berth.ledger.ledger import Ledger
from berth.model.objects import Object
from berth.model.pods import Pod
from berth.model.reservations import Reservation, ReservationStatus
from berth.scheduler.decisions import Bind, WriteStatus
from berth.scheduler.scheduler import Scheduler

_MOST_CYCLES = 50


class DryRunScheduler:
    """The clock stands still, so nothing ends and no victim leaves: this is what happens first."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._scheduler = Scheduler(ledger)
        self.context = self._scheduler.context
        self.bound: dict[str, Hold] = {}
        """The pods that were bound here and not in the cluster, each with the hold that it had."""
        self._settle()

    def add(self, values: Sequence[Object]) -> None:
        """Those who were waiting have had their turn. New pods come after what they may use."""
        for pods in (False, True):
            for value in values:
                if isinstance(value, Pod) is pods:
                    self.ledger.put(value)
            self._settle()

    def _settle(self) -> None:
        ledger = self.ledger
        for _ in range(_MOST_CYCLES):
            for decision in self._scheduler.run_cycle(ledger.now):
                if isinstance(decision, Bind):
                    self._bind(decision.pod, decision.hold)
                elif isinstance(decision, WriteStatus):
                    target, status = decision.target, decision.status
                    if isinstance(target, Reservation) and isinstance(status, ReservationStatus):
                        ledger.put(replace(target, status=status))
            if self._scheduler.next_cycle_at > ledger.now:
                return

    def _bind(self, pod: Pod, hold: Hold) -> None:
        self.bound[pod.uid] = hold
        timing = pod.timing._replace(borrowed_until=hold.borrowed_until)
        consumes = hold.source.uid if hold.source and not pod.placeholder_for else ""
        started = replace(pod, node=hold.node, started=self.ledger.now)
        self.ledger.put(replace(started, timing=timing, reservation_uid=consumes))
