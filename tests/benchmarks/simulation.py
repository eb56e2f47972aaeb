"""The core in virtual time, driven as the leader's loop drives it, with a meter on its work."""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from berth.kube import kinds
from berth.kube.client.api import Json
from berth.ledger.ledger import Ledger
from berth.model.objects import Object
from berth.model.pods import Pod
from berth.model.settings import Settings
from berth.scheduler.decisions import Bind, Evict, InternalError, Victim
from berth.scheduler.interpreter import Interpreter
from berth.scheduler.scheduler import Scheduler
from berth.service import memory
from tests.benchmarks.row import RunError
from tests.world import START, stored

SLICE_SECONDS = 0.02
PAUSE_SECONDS = 0.002
STOP_SECONDS = 1.0
"""How long a victim takes to go."""
QUIET_SECONDS = 30.0
PATIENCE_SECONDS = 900.0
"""The real time that one step may take."""
LONG_AGO = START - 2 * Settings().starvation.hold_after


@dataclass
class Meter:
    cpu_seconds: float = 0
    longest_cycle: float = 0
    decisions: Counter[type] = field(default_factory=Counter)


def parsed(manifest: Json, created: float = LONG_AGO, version: int = 1) -> Object:
    """Its UID is its name."""
    return kinds.parse(stored(manifest, manifest["metadata"]["name"], version, created))


class Simulation(Interpreter):
    """Every write shows at once. Victims go after a second, and are not made again."""

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(Scheduler(ledger))
        self.now = START
        self.meter = Meter()
        self._stopping: dict[str, float] = {}

    def take_meter(self) -> Meter:
        meter, self.meter = self.meter, Meter()
        return meter

    def pod(self, name: str) -> Pod | None:
        return self.read(Pod, name)

    def pods(self) -> list[Pod]:
        return list(self.ledger.pods.by_uid.values())

    def on_evicted(self, victim: Victim) -> None:
        self._stopping[victim.pod.uid] = self.now + STOP_SECONDS

    def step(self, seconds: float, *, put: Iterable[Json] = (), finish: Iterable[str] = ()) -> None:
        """Make these changes, then run every cycle that is due in that time.

        The meter counts the ledger's intake, the cycles and their writes, but not parsing.
        """
        # An edit needs a higher version than any write has given the object.
        values = [parsed(each, self.now, version=int(1000 * self.now)) for each in put]
        began = time.process_time()
        for value in values:
            self.ledger.put(value)
        for name in finish:
            self.ledger.remove(Pod, name)
        self._run_until(self.now + seconds)
        self.meter.cpu_seconds += time.process_time() - began

    def come_to_rest(self) -> None:
        """Run until nothing has been bound or evicted for a while."""
        for _ in range(40):
            before = self.meter.decisions.copy()
            self.step(QUIET_SECONDS)
            if not (self.meter.decisions - before).keys() & {Bind, Evict}:
                return
        raise RunError("binds and evictions go on, although no job comes or ends")

    def _run_until(self, end: float) -> None:
        give_up_at = time.monotonic() + PATIENCE_SECONDS
        while (due := min([self.scheduler.next_cycle_at, *self._stopping.values()])) < end:
            if time.monotonic() > give_up_at:
                raise RunError(f"the cycles of one step took over {PATIENCE_SECONDS:g} s")
            if max(self.now, due) >= end:
                break
            self.now = max(self.now, due)
            for uid in [uid for uid, at in self._stopping.items() if at <= self.now]:
                del self._stopping[uid]
                self.ledger.remove(Pod, uid)
            self._cycle()
            # The clock stands still during a backlog, so a slow core is spared no work.
            if not self.scheduler.has_backlog:
                self.now += PAUSE_SECONDS
        self.now = end

    def _cycle(self) -> None:
        began = time.perf_counter()
        deadline = began + SLICE_SECONDS
        decisions = self.scheduler.run_cycle(self.now, lambda: time.perf_counter() < deadline)
        self.meter.longest_cycle = max(self.meter.longest_cycle, time.perf_counter() - began)
        self.meter.decisions.update(map(type, decisions))
        for decision in decisions:
            if isinstance(decision, InternalError):
                raise RunError(f"a fault in the cycle: {decision.error!r}")
            self.carry_out(decision)


def started(*clusters: Iterable[Json]) -> list[Simulation]:
    """Each cluster at rest, with its start on the meter. It tunes this process's collector."""
    memory.collect_rarely()
    ledgers = [Ledger(Settings(), START) for _ in clusters]
    for ledger, manifests in zip(ledgers, clusters, strict=True):
        for each in manifests:
            ledger.put(parsed(each))
    memory.settle()
    simulations = [Simulation(each) for each in ledgers]
    for each in simulations:
        each.come_to_rest()
    return simulations
