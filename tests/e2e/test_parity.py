"""A quick run of the differential test. `make parity` is the long one."""

from berth.model.constraints import Toleration
from berth.model.devices import DeviceTaintRule
from tests.parity.compare import Comparison, observe
from tests.parity.dra import compare as device_compare
from tests.parity.dra import scenes as device_scenes


def compared(observations, comparison):
    for observation in observations:
        comparison.add(*observation)
    return comparison


async def test_berth_allows_the_nodes_that_kube_scheduler_allows(monkeypatch):
    observations = [each async for each in observe(range(3))]
    result = compared(observations, Comparison())
    assert result.cases == 300
    assert not result.disagreements, "\n\n".join(result.disagreements)

    monkeypatch.setattr(Toleration, "tolerates", lambda self, taint: True)
    assert compared(observations, Comparison()).disagreements, "a broken rule went unnoticed"


async def test_berth_finds_devices_where_kube_scheduler_does(monkeypatch):
    observations = [each async for each in device_scenes.observe(range(3, 5))]
    result = compared(observations, device_compare.Comparison(coverage=False))
    assert result.cases + result.unjudged == 100
    assert 0 < result.admitted < result.verdicts
    assert not result.disagreements, "\n\n".join(result.disagreements)

    monkeypatch.setattr(DeviceTaintRule, "covers", lambda self, device: True)
    broken = compared(observations, device_compare.Comparison(coverage=False))
    assert broken.disagreements, "a broken rule went unnoticed"
