"""No gang stalls the scheduler: the work grows with its size, not with the square of it.

Work is counted in function calls, with a cycle after every single event.
"""

import cProfile
import pstats

import pytest

from berth.scheduler.decisions import Evict
from tests.groups import members, volcano_group
from tests.objects import gang, node, pod
from tests.world import World

TICK = 0.005


class Busy(World):
    """One event or one write a tick."""

    def __init__(self, *manifests):
        super().__init__(*manifests)
        self.profile = cProfile.Profile()

    def _namesake(self, value):
        return None

    def step(self):
        if self.events:
            self.profile.runcall(self.deliver, self.events.popleft())
        elif self.writes:
            self.carry_out(self.writes.popleft())
        self.now += TICK
        if self.scheduler.next_cycle_at <= self.now:
            self.profile.runcall(self.cycle)

    def run(self):
        while self.events or self.writes or self.scheduler.next_cycle_at < self.now + 5:
            self.step()
        return self


def nodes(size):
    return [node(f"n{index}", 10, labels={"rack": "a"}) for index in range(size // 10)]


def arriving(size):
    return Busy(*nodes(size), volcano_group("g", size)).add(*members("volcano", "g", size, 1)).run()


def elastic(size):
    wish = {"berth.dev/gang-topology-required": "rack"}
    return Busy(*nodes(size)).add(*gang("g", size, 1, minimum=size // 2, annotations=wish)).run()


def refused_once(size):
    world, refused = Busy(*nodes(size), *gang("g", size, 1)), set()
    world.refuses_bind = lambda each: each.name not in refused and not refused.add(each.name)
    return world.run()


def preempting(size, victims=None):
    victims = victims or [pod(f"low-{index}", 1, grace=600) for index in range(size)]
    for index, each in enumerate(victims):
        each["spec"]["nodeName"] = f"n{index // 10}"
    world = Busy(*nodes(size), *victims, *gang("g", size, 1, priority=1)).run()
    assert sum(len(each.victims) for each in world.decided if isinstance(each, Evict)) == size
    for victim in world.evicted:
        world.drop(world.objects[victim.pod.uid])
    return world.run()


def preempting_a_gang(size):
    return preempting(size, gang("low", size, 1, minimum=size // 2, grace=600))


@pytest.mark.parametrize("scene", [arriving, elastic, refused_once, preempting, preempting_a_gang])
def test_the_work_is_linear_in_the_size_of_a_gang(scene):
    calls = []
    for size in (80, 240):
        world = scene(size)
        assert sum(each.running for each in world.all()) == size
        calls.append(pstats.Stats(world.profile).total_calls / size)
    assert calls[1] < 1.3 * calls[0]
