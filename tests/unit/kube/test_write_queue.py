"""The lanes of writes: their order, their bounds and their retries."""

import asyncio

import pytest

from berth.kube.client.api import ApiError
from berth.kube.write import queue as module
from berth.kube.write.queue import Outbox


@pytest.fixture
async def outbox():
    crashes = []
    box = Outbox(crashes.append)
    yield box
    await box.close(0)
    assert crashes == []


def writer(done, name):
    async def write():
        done.append(name)

    return write


async def occupy(outbox, count):
    """Fill the urgent lane, until the event that this returns is set."""
    release = asyncio.Event()

    async def urgent():
        async with outbox.slot():
            await release.wait()

    for _ in range(count):
        outbox.start(urgent())
    await asyncio.sleep(0)
    return release


async def test_events_stand_back_for_binds_while_statuses_trickle(outbox):
    done, release = [], await occupy(outbox, module.LESSER_AT_ONCE)
    outbox.post_event(writer(done, "event"))
    outbox.post("pod", writer(done, "status"))
    while not done:
        await asyncio.sleep(0)
    assert (done, len(outbox.events)) == (["status"], 1)
    release.set()
    await outbox.close(10)
    assert done == ["status", "event"]


async def test_only_the_latest_status_of_an_object_is_written(outbox):
    done, release = [], await occupy(outbox, module.LESSER_AT_ONCE)
    for key, name in (("a", "first"), ("b", "outdated"), ("b", "latest")):
        outbox.post(key, writer(done, name))
    release.set()
    await outbox.close(10)
    assert done == ["first", "latest"]


async def test_the_cycle_is_paused_while_the_urgent_lane_is_full(outbox):
    release = await occupy(outbox, module.MOST_URGENT)
    assert not outbox.has_room.is_set()
    release.set()
    await asyncio.wait_for(outbox.has_room.wait(), 10)


async def test_events_are_shed(outbox, monkeypatch):
    monkeypatch.setattr(module, "MOST_EVENTS", 2)
    await occupy(outbox, module.LESSER_AT_ONCE)
    assert [outbox.post_event(writer([], "")) for _ in range(3)] == [True, True, False]


async def test_a_status_is_written_again_until_it_succeeds(outbox, monkeypatch):
    monkeypatch.setattr(module, "_FIRST_RETRY", 0)
    outcomes, written = [503, 0], asyncio.Event()

    async def write():
        if outcomes:
            raise ApiError(outcomes.pop(), "no")
        written.set()

    outbox.post("pod", write)
    await asyncio.wait_for(written.wait(), 10)
    assert outcomes == []


async def test_only_an_urgent_write_that_is_cut_off_is_in_doubt():
    for urgent in (0, 1):
        outbox = Outbox(print)
        outbox.post("pod", asyncio.Event().wait)
        await occupy(outbox, urgent)
        assert await outbox.close(0) == bool(urgent)
