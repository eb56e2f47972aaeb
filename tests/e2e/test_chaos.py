"""A short `make chaos`, on a control plane of its own."""

from tests.chaos.run import Plan, run


async def test_one_deck_of_faults_breaks_no_invariant():
    election = {"leaseDuration": "5s", "renewDeadline": "3s", "retryPeriod": "0.5s"}
    outcome = await run(Plan(seconds=0, pods_per_second=8, nodes=8, pace=0.5, election=election))
    assert {name: found for name, found in outcome.violations.items() if found} == {}
    assert "miscounted usage" in outcome.violations
    assert sum(map(len, outcome.takeovers.values())) == 2
    assert outcome.bound > outcome.pods / 2
    assert outcome.allocations
    assert outcome.moves
    assert outcome.windows
