"""Holds against starvation, backfill and bookings, on a real API server."""

import time

from berth.model.times import timestamp
from tests.objects import gang, node, pod, reservation


def work(name, cpu, runtime, **options):
    annotations = {"berth.dev/expected-runtime": runtime}
    return pod(name, cpu, annotations=annotations, restartPolicy="Never", grace=0, **options)


async def test_room_is_held_for_a_gang_lent_meanwhile_and_taken_back(cluster, berth):
    await cluster.create(node("n1", 4), node("n2", 4), work("old", 2, "1h", node="n1"))
    await cluster.running("old")
    await cluster.create(*gang("big", 2, 4, annotations={"berth.dev/hold-after": "1s"}))
    for name in ("big-0", "big-1"):
        await cluster.waiting(name, "Pipelined", "as running work ends. Expected start: 2")

    await cluster.create(work("long", 1, "2h"), work("short", 1, "10m"), work("liar", 4, "1s"))
    await cluster.waiting("long", "Unschedulable")
    await cluster.finish("short")
    borrower = await cluster.running("liar")
    assert "berth.dev/borrowed-until" in borrower["metadata"]["annotations"]
    assert "It is evicted" in (await cluster.event("liar", "Backfilled"))["message"]

    berth.kill()
    await cluster.finish("old")
    await berth.restart()
    assert {await cluster.bound("big-0"), await cluster.bound("big-1")} == {"n1", "n2"}
    assert await cluster.get("Pod", "liar") is None
    await cluster.waiting("long", "Unschedulable")
    await cluster.until_holds({})


async def test_a_booking_waits_lends_its_room_and_then_serves_its_owner(cluster, berth):
    tomorrow = timestamp(time.time() + 86400)
    await cluster.create(node("n1", 4), reservation("r", 4, startsAt=tomorrow, ttl="1h"))
    assert (await cluster.phase("r", "Waiting", kind="Reservation"))["status"]["nodeName"] == "n1"

    await cluster.create(reservation("clash", 1, startsAt=tomorrow, ttl="1h"))
    assert "cannot be booked" in (await cluster.event("clash", "FailedScheduling"))["message"]
    await cluster.delete("Reservation", "clash")

    await cluster.create(pod("owner", 4, labels={"owner": "r"}), work("short", 1, "1h"))
    await cluster.event("short", "Backfilled")
    await cluster.finish("short")
    await cluster.waiting("owner")

    soon = timestamp(time.time() + 2)
    await cluster.patch("Reservation", "r", {"spec": {"startsAt": soon}})
    assert await cluster.bound("owner") == "n1"
    await cluster.phase("r", "Succeeded", kind="Reservation")
