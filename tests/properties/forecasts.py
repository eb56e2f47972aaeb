"""What must hold of the line and of its forecast, in whatever state a state machine ends."""

from collections import Counter

from berth.explain import jobs, starts
from berth.ledger import audit

MOST_STEPS = 20_000


def assert_sound(world):
    ledger = world.ledger
    before = audit.snapshot(ledger)
    pods = [pod for pod in ledger.pods if ledger.is_responsible_for(pod.scheduler)]
    line = list(jobs.group(ledger, pods, {}).line().values())
    lengths = Counter(job.queue for job in line)
    expected = {(queue, n + 1) for queue, length in lengths.items() for n in range(length)}
    assert {job.place[:2] for job in line} == expected

    forecast = starts.StartForecast(ledger, ledger.settings, line, {}, ledger.now)
    for number, _ in enumerate(forecast.steps(lambda: True)):
        assert number < MOST_STEPS, "the forecast does not end"
    assert all(start >= ledger.now for start in forecast.starts.values())
    assert audit.differences(before, audit.snapshot(ledger)) == []
