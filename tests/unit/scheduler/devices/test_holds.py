"""Preemption, quota, Reservations and time, for devices."""

import pytest

from berth.model.devices import ResourceSlice
from berth.model.queues import Queue
from berth.model.reservations import Phase
from berth.model.times import timestamp
from tests import devices as dra
from tests import objects
from tests.objects import GPU, queue, reservation
from tests.unit.scheduler.devices.scenes import (
    CLASS,
    allocated,
    asking,
    cluster,
    gang,
    numbered,
    one_by_one,
    pod,
    share,
)
from tests.world import START


def of(name):
    return {"labels": {"berth.dev/queue": name}}


def on(index, **options):
    return dra.request("gpu", 1, numbered(index), **options)


def running_for(time):
    return {"annotations": {"berth.dev/expected-runtime": time}, "grace": 0}


def test_only_the_holder_of_the_selected_device_is_evicted():
    world = one_by_one(cluster(gpus=4), *(pod(f"p{n}", priority=n) for n in range(4)))
    one_by_one(world, objects.pod("cpu", 1, priority=-1), asking("high", on(2), priority=10))
    assert (world.victims, world.report("high").reason) == (["p2"], "Pipelined")
    world.controls_claims = False
    world.remove("p2").add(objects.pod("next", gpu=1, priority=5, preemptionPolicy="Never"))
    assert world.wait(10).report("high").reason == "Pipelined"
    assert world.control_claims().settle().devices("high") == ["gpu-2"]
    assert (world.victims, world.node("next")) == (["p2"], "")


def test_promises_keep_their_devices_over_a_restart():
    world = one_by_one(cluster(), pod("p0", priority=1), pod("p1"))
    one_by_one(world, pod("any", priority=9), asking("first", on(0), priority=9))
    assert world.restart().settle().victims == ["p1", "p0"]
    assert world.remove("p0").settle().devices("first") == ["gpu-0"]
    assert world.remove("p1").settle().devices("any") == ["gpu-1"]
    assert len(world.victims) == 2


def test_a_shared_claim_is_freed_only_by_evicting_all_its_pods():
    world = cluster(dra.claim("c"), dra.pod("p", "c"), dra.pod("q", "c", priority=5), gpus=1)
    assert one_by_one(world, pod("middle", priority=3)).victims == []
    assert sorted(one_by_one(world, pod("high", priority=9)).victims) == ["p", "q"]
    world.remove("p").add(dra.pod("again", "c")).settle()
    assert (world.node("again"), world.node("high")) == ("", "")
    assert world.remove("q").settle().node("high") == "a"


def test_a_whole_gpu_is_cleared_of_its_shares_and_the_other_left():
    world = one_by_one(cluster(shareable=True), *(pod(f"s{n}", "quarter") for n in range(6)))
    assert sorted(one_by_one(world, pod("high", priority=9)).victims) == ["s4", "s5"]


def test_the_holder_of_an_overlapping_partition_is_evicted():
    world = one_by_one(cluster(dra.mig_slice("a"), gpus=0), asking("p", dra.mig_request()))
    assert one_by_one(world, pod("high", priority=9)).victims == ["p"]


def test_the_holder_of_a_remote_device_is_evicted_from_another_node():
    link = dra.request(device_class="link")
    world = cluster(
        dra.network_slice("f", [dra.device("link")]), dra.device_class("link"), gpus=0, nodes="ab"
    )
    for name, priority in (("a", 0), ("b", 9)):
        one_by_one(
            world, asking(name, link, priority=priority, nodeSelector={objects.HOSTNAME: name})
        )
    assert world.victims == ["a"]
    assert world.remove("a").settle().node("b") == "b"


def test_a_gang_evicts_for_all_its_devices_or_for_none():
    world = one_by_one(cluster(nodes="ab"), *(pod(f"p{n}", priority=n * 3) for n in range(4)))
    assert world.add(*gang("big", 4, priority=7)).settle().victims == []
    assert sorted(world.add(*gang("g", 3, priority=8)).settle().victims) == ["p0", "p1", "p2"]
    world.remove("p0", "p1", "p2").settle()
    assert all(world.node(f"g-{n}") for n in range(3))


@pytest.mark.parametrize("name", [CLASS, GPU])
@pytest.mark.parametrize("model", [pod, lambda name, **more: objects.pod(name, gpu=1, **more)])
def test_a_limit_counts_devices_under_either_name(name, model):
    world = cluster(queue("t", limit={name: 1}), model("p", **of("t")), model("q", **of("t")))
    assert (world.node("p"), world.report("q").reason) == ("a", "QueueLimitReached")
    assert world.remove("p").settle().node("q") == "a"


def test_a_share_is_charged_by_its_part():
    shares = [pod(f"s{n}", "quarter", **of("t")) for n in range(3)]
    world = cluster(queue("t", limit={GPU: "500m"}), *shares, shareable=True)
    assert [world.node(f"s{n}") for n in range(3)] == ["a", "a", ""]
    assert world.wait(10).status("t", Queue).amounts.allocated[CLASS] == 500


def test_a_limit_on_a_narrow_class_holds_for_a_request_through_a_wide_one():
    special = dra.device_class("special", numbered(0))
    limited = queue("t", limit={"deviceclass.resource.kubernetes.io/special": 0})
    world = cluster(special, limited, pod("p", **of("t")), pod("q", **of("t")))
    assert (world.devices("p"), world.report("q").reason) == (["gpu-1"], "QueueLimitReached")
    assert world.add(queue("t")).settle().devices("q") == ["gpu-0"]


def test_a_pod_that_cannot_run_does_not_take_the_charge_from_one_that_can():
    pairs = [
        (dra.claim(n), dra.pod(f"{n}-decoy", n, cpu=99, **of("t")), dra.pod(n, n, **of("t")))
        for n in "cd"
    ]
    world = cluster(queue("t", limit={CLASS: 1}), *(each for pair in pairs for each in pair))
    assert len(allocated(world)) == 1


@pytest.mark.parametrize("name", [CLASS, GPU])
def test_a_queue_reclaims_the_devices_that_it_deserves(name):
    world = cluster(queue("owner", deserved={name: 1}), queue("guest"))
    one_by_one(world, pod("g0", **of("guest")), pod("g1", **of("guest")))
    assert one_by_one(world, asking("p", on(0), **of("owner"))).victims == ["g0"]
    old = world.get("g0")
    world.remove("g0").add_like(old, "g2").settle()
    assert (world.devices("p"), world.victims) == (["gpu-0"], ["g0"])


def reserving(template="one", **options):
    return reservation("r", model=pod("r", template), **options)


def owner(name="owner", template="one", **options):
    return pod(name, template, labels={"owner": "r"}, **options)


@pytest.mark.parametrize("restarts", [False, True])
def test_a_reservations_device_goes_only_to_its_owner(restarts):
    world = cluster(dra.claim_template("second", on(1)), reserving("second"))
    if restarts:
        world.restart()
    assert [each.device.name for each in world.status("r").devices] == ["gpu-1"]
    assert world.status("r").allocatable == {CLASS: 1000, GPU: 1000}
    one_by_one(world, asking("stranger", on(1), priority=9), owner())
    assert (world.node("stranger"), world.devices("owner")) == ("", ["gpu-1"])
    assert world.status("r").phase is Phase.SUCCEEDED


def test_a_reservation_gets_its_devices_back_from_each_owner():
    world = cluster(reserving("two", allocateOnce=False, ttl="1h"), pod("stranger"))
    one_by_one(world, owner("p"), owner("q"), owner("third"))
    assert (world.devices("p"), world.devices("q")) == (["gpu-0"], ["gpu-1"])
    assert world.ledger.usage.from_idle.of("default")[CLASS] == 2000
    world.remove("p", "q").settle()
    assert (world.node("third"), world.node("stranger")) == ("a", "")
    assert world.wait(3600).node("stranger") == "a"


def test_a_reserved_share_leaves_the_rest_of_the_gpu_to_others():
    world = cluster(reserving("quarter", allocateOnce=False), gpus=1, shareable=True)
    one_by_one(world, owner(template="quarter"), *(pod(f"s{n}", "quarter") for n in range(4)))
    assert [world.node(name) for name in ("owner", "s0", "s1", "s2", "s3")] == ["a"] * 4 + [""]


def test_a_reservation_of_an_extended_resource_holds_whole_devices():
    world = cluster(reservation("r", gpu=1), shareable=True)
    one_by_one(world, *(asking(name, share("30Gi")) for name in "pq"))
    world.add(objects.pod("owner", gpu=1, labels={"owner": "r"})).settle()
    assert (world.node("q"), world.node("owner")) == ("", "a")


def test_a_reservation_replaces_a_device_that_is_tainted_or_else_moves():
    world = cluster(reserving(), nodes="ab")
    first = world.status("r").node
    world.add(dra.taint_rule("one", "xid", pool=first, device="gpu-0")).settle()
    assert [each.device[1:] for each in world.status("r").devices] == [(first, "gpu-1")]
    world.add(dra.taint_rule("all", "xid", pool=first)).settle()
    assert world.status("r").node not in ("", first)


def test_a_reservation_follows_an_edit_of_its_template_as_far_as_there_are_devices():
    world = cluster(reserving(), pod("p"))
    world.add(reserving("two")).settle()
    assert (len(world.status("r").devices), world.status("r").condition("Resized").status) == (
        1,
        False,
    )
    world.remove("p").settle()
    assert (len(world.status("r").devices), world.status("r").allocatable[CLASS]) == (2, 2000)


def test_a_reservation_waits_for_its_claim_template():
    world = cluster(reserving("later"))
    assert '"later" does not exist' in world.status("r").condition("Scheduled").message
    assert world.add(dra.claim_template("later")).settle().status("r").phase is Phase.AVAILABLE


def test_a_booked_device_is_lent_to_a_pod_that_ends_in_time():
    booking = reserving("first", startsAt=timestamp(START + 3600))
    world = cluster(dra.claim_template("first", on(0)), booking)
    one_by_one(world, pod("endless", "first"), pod("short", "first", **running_for("30m")))
    assert (world.node("endless"), world.devices("short")) == ("", ["gpu-0"])
    assert world.wait(3601).victims == ["short"]
    assert one_by_one(world.remove("short"), owner()).devices("owner") == ["gpu-0"]


def test_a_booking_takes_the_device_that_will_be_free_by_then():
    world = one_by_one(cluster(), pod("short", **running_for("30m")))
    one_by_one(world, reserving(startsAt=timestamp(START + 3600)), pod("endless"))
    assert world.status("r").devices[0].device.name == world.devices("short")[0]
    assert world.node("endless") == "a"


def test_a_starved_pod_holds_devices_that_only_short_pods_may_use():
    world = one_by_one(cluster(), pod("p", **running_for("1h")), pod("big", "two")).wait(301)
    assert f"Expected start: {timestamp(START + 3600)}" in world.report("big").message
    world.restart().add(pod("long"), pod("short", **running_for("10m"))).settle()
    assert (world.node("long"), world.node("short")) == ("", "a")
    assert world.remove("p", "short").settle().devices("big") == ["gpu-0", "gpu-1"]


def test_a_minimum_run_time_holds_the_device_until_it_ends():
    world = cluster(queue("t", minRuntime="10m"), pod("p", **of("t")), gpus=1)
    assert (
        one_by_one(world, pod("high", priority=9, **of("t"))).report("high").reason == "Pipelined"
    )
    assert (world.wait(599).victims, world.wait(2).victims) == ([], ["p"])


def test_pods_that_share_a_claim_all_go_to_bring_their_queue_under_its_limit():
    sharing = [dra.pod(name, "c", **of("t")) for name in "pqr"]
    world = cluster(queue("t", limit={CLASS: 1}), dra.claim("c"), *sharing)
    assert sorted(one_by_one(world, pod("high", priority=9, **of("t"))).victims) == [*"pqr"]
    assert world.remove("p").settle().node("high") == ""
    assert world.remove("q", "r").settle().node("high") == "a"


def test_a_reservation_keeps_its_devices_while_slices_cannot_be_read():
    world = cluster(reserving())
    before = world.status("r")
    world.remove(f"a-{dra.DRIVER}", kind=ResourceSlice).restart()
    assert (
        world.cannot_read("resourceslices.resource.k8s.io", listed=False).settle().status("r")
        == before
    )


def half_of_pool(part, generation):
    gpus = [dra.gpu(part)]
    return dra.resource_slice("a", gpus, name=f"part-{part}", generation=generation, slices=2)


def test_promises_and_reservations_last_while_a_pool_is_published_again():
    world = cluster(half_of_pool(0, 1), half_of_pool(1, 1), pod("low"), reserving(), gpus=0)
    held = one_by_one(world, pod("high", priority=9)).status("r")
    world.add(half_of_pool(0, 2)).remove("low").add(pod("again")).wait(10)
    assert (world.report("high").node, world.status("r"), allocated(world)) == ("a", held, [])
    world.add(half_of_pool(1, 2)).settle()
    assert (world.node("high"), world.node("again"), world.victims) == ("a", "", ["low"])
    assert world.status("r") == held


def test_they_end_if_it_is_not():
    world = one_by_one(cluster(pod("low"), reserving()), pod("high", priority=9))
    world.remove(f"a-{dra.DRIVER}", kind=ResourceSlice).remove("low").wait(61)
    assert (world.holds(), world.status("r").phase) == ({}, Phase.PENDING)


def test_a_queue_stays_charged_for_devices_whose_slice_has_gone():
    pods = [pod(name, "two", **of("t")) for name in "pq"]
    world = cluster(queue("t", limit={GPU: 2}), *pods, nodes="ab")
    world.remove(f"{world.node('p')}-{dra.DRIVER}", kind=ResourceSlice).wait(200)
    assert world.report("q").reason == "QueueLimitReached"
    assert world.remove("p").settle().node("q")
    assert len(world.ledger.devices.inventory.by_id) == 2


def test_the_promises_of_pods_that_share_a_claim_end_when_its_device_is_tainted():
    sharing = [dra.pod(name, "c", priority=9) for name in "pq"]
    world = cluster(pod("low"), gpus=1).add(dra.claim("c"), *sharing).settle()
    assert world.holds() == {"pipelined": {"p", "q"}}
    world.add(dra.taint_rule("sick", "xid", pool="a")).remove("low").settle()
    assert (world.holds(), allocated(world)) == ({}, [])


def test_the_smallest_share_still_counts_against_a_limit():
    tiny = asking("p", share("1Mi"), **of("t"))
    world = cluster(queue("t", limit={GPU: 0}), *tiny, shareable=True)
    assert world.report("p").reason == "QueueLimitReached"


def test_nor_does_a_gangs_member_that_cannot_run_take_the_charge_from_the_others():
    def members(name):
        declared = {"annotations": {"berth.dev/gang": name, "berth.dev/gang-min": "1"}} | of("t")
        pods = (dra.pod(f"{name}-{cpu}", name, cpu=cpu, **declared) for cpu in (99, 1))
        return dra.claim(name), *pods

    assert len(allocated(cluster(queue("t", limit={CLASS: 1}), *members("c"), *members("d")))) == 1


def test_a_limit_is_relieved_by_what_the_devices_come_to():
    world = cluster(queue("t", limit={CLASS: 2}), pod("low", **of("t")), nodes="ab")
    free = {objects.HOSTNAME: "b" if world.node("low") == "a" else "a"}
    every = asking("high", dra.request(count="All"), priority=9, nodeSelector=free, **of("t"))
    assert one_by_one(world, every).victims == ["low"]
    assert world.remove("low").settle().devices("high") == ["gpu-0", "gpu-1"]


def test_a_pod_that_its_queue_deserves_names_the_shares_in_its_way():
    world = cluster(queue("s", deserved={GPU: 1}), queue("t", deserved={GPU: 1}), shareable=True)
    one_by_one(
        world, *(asking(f"s{n}", on(n, capacity={"memory": "1Gi"}), **of("s")) for n in (0, 1))
    )
    said = one_by_one(world, pod("p", **of("t"))).report("p").message
    assert "may not evict pods of queues that have no more than they deserve" in said


def test_koordinators_reservation_keeps_off_devices_that_it_could_not_record():
    theirs = reservation("r", gpu=1, api_version="scheduling.koordinator.sh/v1alpha1")
    said = cluster(theirs).status("r").condition("Scheduled").message
    assert f"had {GPU} only as DRA devices" in said


def test_a_promise_of_a_remote_device_ends_when_its_holder_on_another_node_is_stuck():
    link = dra.request(device_class="link")
    fabric = dra.network_slice("f", [dra.device("link")]), dra.device_class("link")
    world = cluster(*fabric, gpus=0, nodes="ab")
    for name, priority in (("a", 0), ("b", 9)):
        one_by_one(
            world, asking(name, link, priority=priority, nodeSelector={objects.HOSTNAME: name})
        )
    assert (world.holds(), world.wait(91).holds()) == ({"pipelined": {"b"}}, {})


def test_a_claims_last_pod_is_not_evicted_for_one_that_could_not_have_its_device_afterwards():
    world = cluster(dra.claim("c"), dra.pod("low", "c", cpu=16), gpus=1)
    world.add(dra.taint_rule("sick", "xid", pool="a"), dra.pod("high", "c", cpu=1, priority=9))
    assert world.settle().victims == []
