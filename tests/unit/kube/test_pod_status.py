"""A pod's condition when the scheduler changes its mind while it is being written."""

from dataclasses import replace
from types import SimpleNamespace

from berth.kube.write import pod_status
from berth.model.pods import Pod
from berth.model.record import NO_RECORD
from berth.model.tasks import ScheduledCondition
from berth.scheduler.decisions import PodStatus

WAITS, PROMISED = (
    PodStatus(ScheduledCondition("Unschedulable", "no"), NO_RECORD),
    PodStatus(ScheduledCondition("Pipelined", "yes", "n1"), NO_RECORD),
)


async def test_a_promise_that_is_revoked_while_it_is_written_is_taken_back(monkeypatch):
    state = SimpleNamespace(
        pod=Pod(uid="p", name="p", requests={}, condition=WAITS.condition), wanted=PROMISED
    )
    scheduler = SimpleNamespace(status_of=lambda _: state.wanted)
    context = SimpleNamespace(
        pod=lambda _: state.pod, scheduler=scheduler, event=lambda *_, **__: 0
    )
    written = []

    async def write(_, pod, status):
        written.append(status)
        state.pod, state.wanted = replace(pod, condition=status.condition), WAITS
        return True

    monkeypatch.setattr(pod_status, "write", write)
    await pod_status.sync_condition(context, "p")
    assert written == [PROMISED, WAITS]
