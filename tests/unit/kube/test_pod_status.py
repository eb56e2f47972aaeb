"""A pod's condition when the scheduler changes its mind while it is being written."""

from dataclasses import replace
from types import SimpleNamespace

from berth.kube.write import pod_status
from berth.model.pods import Pod, ScheduledCondition

WAITS, PROMISED = (
    ScheduledCondition("Unschedulable", "no"),
    ScheduledCondition("Pipelined", "yes", "n1"),
)


async def test_a_promise_that_is_revoked_while_it_is_written_is_taken_back(monkeypatch):
    state = SimpleNamespace(
        pod=Pod(uid="p", name="p", requests={}, condition=WAITS), wanted=PROMISED
    )
    scheduler = SimpleNamespace(condition_of=lambda _: state.wanted)
    context = SimpleNamespace(
        pod=lambda _: state.pod, scheduler=scheduler, event=lambda *_, **__: 0
    )
    written = []

    async def write(_, pod, report):
        written.append(report)
        state.pod, state.wanted = replace(pod, condition=report), WAITS
        return True

    monkeypatch.setattr(pod_status, "write", write)
    await pod_status.sync_condition(context, "p")
    assert written == [PROMISED, WAITS]
