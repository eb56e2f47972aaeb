"""Run times, holds against starvation, backfill and bookings, on a real API server."""

import time

from berth.model.times import timestamp
from tests.groups import in_queue
from tests.objects import HOSTNAME, gang, job, node, pod, queue, reservation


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


async def test_bookings_go_by_deadlines_and_evict_for_their_start(cluster, berth):
    def on(name, host, cpu=4, **options):
        return pod(name, cpu, grace=0, nodeSelector={HOSTNAME: host}, **options)

    def booking(name, host, **options):
        return reservation(name, model=on(name, host), startsAt=tomorrow, ttl="2d", **options)

    tomorrow = timestamp(time.time() + 86400)
    await cluster.create(*(node(name, 4) for name in ("n1", "n2", "n3")))
    await cluster.create(queue("turns", maxRuntime="1s"), on("first", "n3", **in_queue("turns")))
    await cluster.create(pod("endless", 4, node="n2", grace=0))
    await cluster.create(job(on("early", "n1", 2), activeDeadlineSeconds=14400))
    await cluster.running(await cluster.pod_of("early"))

    await cluster.create(booking("r", "n1"), booking("over", "n2", evictAtStart=True))
    assert "victims" not in (await cluster.phase("r", "Waiting", kind="Reservation"))["status"]
    over = await cluster.phase("over", "Waiting", kind="Reservation")
    assert [each["name"] for each in over["status"]["victims"]] == ["endless"]
    assert tomorrow in (await cluster.event("endless", "EvictionPlanned"))["message"]

    berth.kill()
    await cluster.create(job(on("open", "n1", 1)))
    await cluster.create(job(on("late", "n1", 1), activeDeadlineSeconds=14400))
    borrower, kept_out = await cluster.pod_of("late"), await cluster.pod_of("open")
    await berth.restart()
    await cluster.event(borrower, "Backfilled")
    await cluster.waiting(kept_out, "Unschedulable", f"booked by Reservation r from {tomorrow}")
    assert (await cluster.get("Reservation", "r"))["status"]["phase"] == "Waiting"

    # Neither is evicted before its room is needed.
    for name in ("first", "endless"):
        assert "deletionTimestamp" not in (await cluster.running(name))["metadata"]
    await cluster.create(on("second", "n3", **in_queue("turns")))
    await cluster.create(pod("owner", 4, labels={"owner": "over"}, nodeSelector={HOSTNAME: "n2"}))
    await cluster.patch("Reservation", "over", {"spec": {"startsAt": timestamp(time.time() + 2)}})
    assert [await cluster.bound("second"), await cluster.bound("owner")] == ["n3", "n2"]
    assert [await cluster.get("Pod", name) for name in ("first", "endless")] == [None, None]
    over = await cluster.phase("over", "Succeeded", kind="Reservation")
    assert "victims" not in over["status"]
