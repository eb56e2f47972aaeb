"""The GPUs that the simulated driver publishes."""

import pytest

from berth.sandbox.fleet import fleet
from berth.sandbox.gpu_mode import Mode
from berth.sandbox.gpus import Gpus
from tests.devices import ATTACH, GPU_COUNT, GPU_MODE, gpu_node
from tests.objects import GPU, node


@pytest.mark.parametrize(("dra", "allocatable"), [(None, "8"), (Mode.WHOLE, None)])
def test_a_fleet_has_its_gpus_one_way_or_the_other(dra, allocatable):
    plain, _, large = fleet(3, dra)
    assert Gpus.of(plain) is None
    assert large["status"]["allocatable"].get(GPU) == allocatable
    assert bool(Gpus.of(large)) == bool(dra)


def test_the_label_chooses_the_model():
    gpus = [Gpus.of(each) for each in fleet(6, Mode.MIG)[2::3]]
    smallest = [each.slices()[7]["devices"][1]["name"] for each in gpus]
    assert smallest == ["gpu-7-mig-1g10gb-19-0", "gpu-7-mig-1g5gb-19-0"]


def test_only_whole_gpus_do_without_alpha_features():
    nodes = [gpu_node("a"), gpu_node("a", 1, "shareable"), gpu_node("a", attach="1s")]
    assert [Gpus.of(each).needs_alpha for each in nodes] == [False, True, True]


@pytest.mark.parametrize(
    ("key", "text"), [(GPU_COUNT, "-1"), (GPU_COUNT, "65"), (GPU_MODE, "MIG"), (ATTACH, "soon")]
)
def test_a_malformed_annotation_is_named(key, text):
    with pytest.raises(ValueError, match=key):
        Gpus.of(node("a", annotations={key: text}))
