"""Placing devices so that the fewest are stranded."""

import pytest

from tests.objects import GPU, node, pod
from tests.world import World

OFF = {"scoring": {"weights": {"fragmentation": 0}}}


def offer(world, *pods):
    for each in pods:
        world.add(each).settle()
    return [world.node(each["metadata"]["name"]) for each in pods]


@pytest.mark.parametrize("device", [GPU, "example.com/fpga"])
@pytest.mark.parametrize(("config", "placed"), [({}, True), (OFF, False)])
def test_small_pods_leave_a_whole_node_for_the_large_ones_seen_lately(device, config, placed):
    world = World(*(node(f"n{i}", 64, resources={device: 8}) for i in range(3)), **config)
    sizes = {"large": 8, "a": 1, "b": 1, "c": 1, "last": 8}
    nodes = offer(world, *(pod(name, 1, resources={device: n}) for name, n in sizes.items()))
    assert bool(nodes[-1]) == placed


def test_a_hungry_pod_goes_where_it_leaves_cpu_beside_the_gpus():
    world = World(node("lean", 16, gpu=8), node("ample", 15, gpu=1))
    world.add(*(pod(f"usual-{i}", 2, gpu=1, node="elsewhere") for i in range(20))).restart()
    assert offer(world, pod("hungry", 14, gpu=1)) == ["ample"]


def test_a_pod_without_a_gpu_keeps_off_gpu_nodes_while_it_can():
    world = World(node("gpus", 64, gpu=8), node("plain", 4))
    nodes = offer(world, pod("trains", 1, gpu=1), pod("a", 3), pod("b", 3))
    assert nodes == ["gpus", "plain", "gpus"]


def test_a_pods_own_preference_outweighs_packing():
    term = {"matchExpressions": [{"key": "fast", "operator": "Exists"}]}
    wish = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": term}]}
    world = World(node("gpus", 64, gpu=8, labels={"fast": ""}), node("plain", 4))
    nodes = offer(world, pod("trains", 1, gpu=1), pod("a", 1, affinity={"nodeAffinity": wish}))
    assert nodes == ["gpus", "gpus"]
