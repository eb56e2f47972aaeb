"""The lanes of writes: their order, their bounds and their retries."""

import asyncio

import pytest

from berth.kube.client.api import ApiError
from berth.kube.write import queue as module
from berth.kube.write.queue import WriteQueue


@pytest.fixture
async def write_queue():
    crashes = []
    box = WriteQueue(crashes.append)
    yield box
    await box.close(0)
    assert crashes == []


def writer(done, name):
    async def write():
        done.append(name)

    return write


async def occupy(write_queue, count):
    """Fill the urgent lane, until the event that this returns is set."""
    release = asyncio.Event()

    async def urgent():
        async with write_queue.slot():
            await release.wait()

    for _ in range(count):
        write_queue.start(urgent())
    await asyncio.sleep(0)
    return release


async def test_events_stand_back_for_binds_while_statuses_trickle(write_queue):
    done, release = [], await occupy(write_queue, module.BACKGROUND_AT_ONCE)
    write_queue.enqueue_event(writer(done, "event"))
    write_queue.enqueue_status("pod", writer(done, "status"))
    while not done:
        await asyncio.sleep(0)
    assert (done, len(write_queue.events)) == (["status"], 1)
    release.set()
    await write_queue.close(10)
    assert done == ["status", "event"]


async def test_only_the_latest_status_of_an_object_is_written(write_queue):
    done, release = [], await occupy(write_queue, module.BACKGROUND_AT_ONCE)
    for key, name in (("a", "first"), ("b", "outdated"), ("b", "latest")):
        write_queue.enqueue_status(key, writer(done, name))
    release.set()
    await write_queue.close(10)
    assert done == ["first", "latest"]


async def test_the_cycle_is_paused_while_the_urgent_lane_is_full(write_queue):
    release = await occupy(write_queue, module.MOST_URGENT)
    assert not write_queue.has_room.is_set()
    release.set()
    await asyncio.wait_for(write_queue.has_room.wait(), 10)


async def test_events_are_shed(write_queue, monkeypatch):
    monkeypatch.setattr(module, "MOST_EVENTS", 2)
    await occupy(write_queue, module.BACKGROUND_AT_ONCE)
    assert [write_queue.enqueue_event(writer([], "")) for _ in range(3)] == [True, True, False]


async def test_a_status_is_written_again_until_it_succeeds(write_queue, monkeypatch):
    monkeypatch.setattr(module, "_FIRST_RETRY", 0)
    outcomes, written = [503, 0], asyncio.Event()

    async def write():
        if outcomes:
            raise ApiError(outcomes.pop(), "no")
        written.set()

    write_queue.enqueue_status("pod", write)
    await asyncio.wait_for(written.wait(), 10)
    assert outcomes == []


async def test_only_an_urgent_write_that_is_cut_off_is_in_doubt():
    for urgent in (0, 1):
        write_queue = WriteQueue(print)
        write_queue.enqueue_status("pod", asyncio.Event().wait)
        await occupy(write_queue, urgent)
        assert await write_queue.close(0) == bool(urgent)
