"""The lanes of writes: their order, their bounds and their retries."""

import asyncio
from uuid import uuid4

import pytest
from structlog.testing import capture_logs

from berth.kube.client.api import ApiError
from berth.kube.write import breaker, lane
from berth.kube.write import queue as module
from berth.kube.write.lane import FlowKey
from berth.kube.write.queue import WriteQueue
from berth.model.objects import ObjectRef
from berth.model.pods import Pod

FLOW = FlowKey("a", "status")


@pytest.fixture
async def write_queue(monkeypatch):
    monkeypatch.setattr(lane, "SLOW_SECONDS", 3600)
    crashes = []
    box = WriteQueue(crashes.append)
    yield box
    await box.close(0)
    assert crashes == []


def pod(namespace, job="j"):
    owner = ObjectRef(namespace, job, job, "Job", controller=True)
    return Pod(uid=str(uuid4()), name="p", namespace=namespace, requests={}, controllers=(owner,))


def writer(done, name):
    async def write():
        done.append(name)

    return write


async def occupy(write_queue, count, namespace="a"):
    """Fill the urgent lane, until the event that this returns is set."""
    release = asyncio.Event()

    async def urgent():
        async with write_queue.slot(pod(namespace), "binding"):
            await release.wait()

    for _ in range(count):
        write_queue.start(urgent())
    await asyncio.sleep(0)
    return release


async def test_events_stand_back_for_binds_while_statuses_trickle(write_queue):
    done, release = [], await occupy(write_queue, module.BACKGROUND_AT_ONCE)
    write_queue.enqueue_event("a", writer(done, "event"))
    write_queue.enqueue_status(FLOW, "pod", writer(done, "status"))
    while not done:
        await asyncio.sleep(0)
    assert (done, write_queue.events.waiting) == (["status"], 1)
    release.set()
    await write_queue.close(10)
    assert done == ["status", "event"]


async def test_only_the_latest_status_of_an_object_is_written(write_queue):
    done, release = [], await occupy(write_queue, module.BACKGROUND_AT_ONCE)
    for key, name in (("a", "first"), ("b", "outdated"), ("b", "latest")):
        write_queue.enqueue_status(FLOW, key, writer(done, name))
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
    assert [write_queue.enqueue_event("a", writer([], "")) for _ in range(3)] == [True, True, False]


async def test_a_status_is_written_again_until_it_succeeds(write_queue, monkeypatch):
    monkeypatch.setattr(module, "_FIRST_RETRY", 0)
    outcomes, written = [503, 0], asyncio.Event()

    async def write():
        if outcomes:
            raise ApiError(outcomes.pop(), "no")
        written.set()

    write_queue.enqueue_status(FLOW, "pod", write)
    await asyncio.wait_for(written.wait(), 10)
    assert outcomes == []


async def test_a_write_that_keeps_failing_alike_is_logged_once(write_queue, monkeypatch):
    monkeypatch.setattr(module, "_FIRST_RETRY", 0)
    errors, written = ["down", *["forbidden"] * 5], asyncio.Event()

    async def write():
        if errors:
            raise ApiError(403, errors.pop())
        written.set()

    with capture_logs() as lines:
        write_queue.enqueue_status(FLOW, "usage", write)
        await asyncio.wait_for(written.wait(), 10)
    assert [each["error"] for each in lines] == ["forbidden", "down"]


async def test_only_an_urgent_write_that_is_cut_off_is_in_doubt():
    for urgent in (0, 1):
        write_queue = WriteQueue(print)
        write_queue.enqueue_status(FLOW, "pod", asyncio.Event().wait)
        await occupy(write_queue, urgent)
        assert await write_queue.close(0) == bool(urgent)


async def test_closing_waits_longer_for_an_urgent_write_alone():
    write_queue = WriteQueue(print)
    write_queue.enqueue_status(FLOW, "pod", asyncio.Event().wait)
    release = await occupy(write_queue, 1)
    asyncio.get_running_loop().call_later(0.05, release.set)
    assert not await asyncio.wait_for(write_queue.close(0, 3600), 30)


async def request(write_queue, namespace, outcome=None, job="j"):
    """Returns the error that the caller gets, if any."""
    try:
        async with write_queue.slot(pod(namespace, job), "binding"):
            if isinstance(outcome, Exception):
                raise outcome
            if outcome:
                await outcome()
    except ApiError as error:
        return str(error)
    return None


async def test_namespaces_take_turns(write_queue):
    order, release = [], await occupy(write_queue, module.URGENT_AT_ONCE, "busy")
    names = ["a"] * 4 + ["b"] * 2 + ["c"]
    waiting = asyncio.gather(*(request(write_queue, each, writer(order, each)) for each in names))
    await asyncio.sleep(0)
    release.set()
    await waiting
    assert order == ["a", "b", "c", "a", "b", "a", "a"]


@pytest.mark.parametrize("namespaces", [1, 8])
async def test_namespaces_that_hang_hold_up_no_other_nor_the_cycle(
    namespaces, write_queue, monkeypatch
):
    monkeypatch.setattr(lane, "SLOW_SECONDS", 0.01)
    done = []
    for number in range(namespaces):
        hanging = f"hanging-{number}"
        await occupy(write_queue, 2 * module.MOST_URGENT, hanging)
        for key in range(2 * module.BACKGROUND_AT_ONCE):
            write_queue.enqueue_status(FlowKey(hanging, "status"), (hanging, key), asyncio.Future)
            write_queue.enqueue_event(hanging, asyncio.Event().wait)
    write_queue.enqueue_status(FLOW, "pod", writer(done, "status"))
    write_queue.enqueue_event("a", writer(done, "event"))
    async with asyncio.timeout(30):
        await request(write_queue, "a")
        await write_queue.has_room.wait()
        while len(done) < 2:
            await asyncio.sleep(0.01)
    assert write_queue._urgent.in_flight <= 4 * module.URGENT_AT_ONCE + namespaces


async def test_a_namespace_that_keeps_failing_is_tried_with_one_request(write_queue):
    for _ in range(breaker.FAILURES):
        assert await request(write_queue, "a", ApiError(500, "webhook")) == "webhook"
    rejected = "binding requests in namespace a keep failing: webhook"
    failing, sent = write_queue.breakers.failing[FlowKey("a", "binding")], []

    async def fail():
        sent.append("failed")
        await asyncio.sleep(0)
        raise ApiError(500, "webhook")

    failing.until += 3600
    assert await request(write_queue, "a", fail) == rejected
    assert await request(write_queue, "b") is None
    assert (sent, write_queue.breakers.namespaces()) == ([], {"a"})

    failing.until -= 7200
    results = await asyncio.gather(*(request(write_queue, "a", fail) for _ in range(3)))
    assert (results, sent) == (["webhook", rejected, rejected], ["failed"])

    failing.until -= 7200
    assert await asyncio.gather(*(request(write_queue, "a") for _ in range(3))) == [None] * 3
    assert write_queue.breakers.failing == {}


@pytest.mark.parametrize(
    ("jobs", "slow", "tried"),
    [(1, False, True), (1, True, True), (8, False, True), (8, True, False)],
)
async def test_a_job_that_has_not_failed_is_tried_unless_many_others_hang(
    jobs, slow, tried, write_queue, monkeypatch
):
    monkeypatch.setattr(lane, "SLOW_SECONDS", 0 if slow else 3600)
    monkeypatch.setattr(breaker, "FIRST_PAUSE", 3600)

    async def fail():
        await asyncio.sleep(0.01)
        raise ApiError(500, "webhook")

    for number in range(breaker.FAILURES):
        await request(write_queue, "a", fail, job=str(number % jobs))
    assert "keep failing" in await request(write_queue, "a", job="0")
    assert (await request(write_queue, "a", job="innocent") is None) == tried


async def test_a_job_that_waits_for_its_trial_leaves_the_turns_to_others(write_queue):
    for _ in range(breaker.FAILURES):
        await request(write_queue, "a", ApiError(500, "webhook"))
    write_queue.breakers.failing[FlowKey("a", "binding")].until -= 100
    await occupy(write_queue, 2 * module.URGENT_AT_ONCE)
    assert await asyncio.wait_for(request(write_queue, "a", job="innocent"), 30) is None


@pytest.mark.parametrize("status", [0, 403, 409])
async def test_neither_a_refusal_nor_a_lost_connection_is_held_against_a_namespace(
    status, write_queue
):
    for _ in range(2 * breaker.FAILURES):
        assert await request(write_queue, "a", ApiError(status, "no")) == "no"
