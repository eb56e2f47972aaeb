"""A quick run of the differential test. `make parity` is the long one."""

from berth.model.constraints import Toleration
from tests.parity.compare import Comparison, observe


def compared(observations):
    comparison = Comparison()
    for observation in observations:
        comparison.add(*observation)
    return comparison


async def test_berth_allows_the_nodes_that_kube_scheduler_allows(monkeypatch):
    observations = [each async for each in observe(range(3))]
    result = compared(observations)
    assert result.cases == 300
    assert not result.disagreements, "\n\n".join(result.disagreements)

    monkeypatch.setattr(Toleration, "tolerates", lambda self, taint: True)
    assert compared(observations).disagreements, "a broken rule went unnoticed"
