"""With truthful run times, no borrower ever delays a holder, restarts or not."""

from itertools import count

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from berth.model.holds import PipelineCause
from tests import objects
from tests.properties import oracle
from tests.properties.test_invariants import EXAMPLES, SETTINGS
from tests.world import World

runtimes = st.sampled_from([5, 20, 60, 200])


class Batch(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        nodes = (objects.node(name, 4) for name in ("n1", "n2", "n3"))
        self.world = World(*nodes, starvation={"holdAfter": "5s"})
        self.names = (f"x{number}" for number in count())
        self.promised = {}

    @rule(cpu=st.integers(1, 4), runtime=runtimes, grace=st.sampled_from([0, 10]))
    def add_pod(self, cpu, runtime, grace):
        pod = objects.pod(next(self.names), cpu, grace=grace, activeDeadlineSeconds=runtime)
        self.world.add(pod).settle()

    @rule(size=st.integers(2, 3), cpu=st.integers(2, 4), runtime=runtimes)
    def add_gang(self, size, cpu, runtime):
        members = objects.gang(next(self.names), size, cpu, grace=0, activeDeadlineSeconds=runtime)
        self.world.add(*members).settle()

    @rule(seconds=st.sampled_from([3, 10, 50]))
    def time_passes(self, seconds):
        world, end = self.world, self.world.now + seconds
        while world.now < end:
            ends = [pod.expected_end for pod in world.all() if pod.node]
            world.now = min(end, world.scheduler.next_cycle_at, *ends)
            world.remove(*(p.name for p in world.all() if p.node and p.expected_end <= world.now))
            world.settle()
            self.holders_start_on_time()

    @rule(index=st.integers(0, 15))
    def a_pod_ends_early(self, index):
        if running := [pod for pod in self.world.all() if pod.node]:
            self.world.remove(running[index % len(running)].name).settle()

    @rule()
    def restart(self):
        self.world.restart().settle()

    @invariant()
    def holders_start_on_time(self):
        world = self.world
        for uid, hold in world.ledger.holds.items():
            assert hold.cause is PipelineCause.AHEAD
            assert hold.start <= self.promised.get(uid, hold.start), "its start was put off"
            self.promised[uid] = hold.start
        for pod in world.all():
            if pod.node:
                oracle.assert_kubelet_accepts(world, pod)
            elif pod.uid in self.promised:
                assert pod.uid in world.ledger.holds, f"{pod.name} lost its hold"
                assert world.now < self.promised[pod.uid], f"{pod.name} is late"
        assert world.victims == []


TestBatch = Batch.TestCase
TestBatch.settings = settings(SETTINGS, max_examples=EXAMPLES // 3)
