"""No device is given twice, and none stays allocated without a reason."""

from dataclasses import replace
from itertools import permutations

import pytest

from berth.model.claims import ResourceClaim
from berth.model.devices import ResourceSlice
from berth.scheduler.decisions import AllocateDevices, Bind, DeallocateDevices
from tests import devices as dra
from tests import objects
from tests.unit.scheduler.devices.scenes import allocated, asking, cluster, gang, numbered, pod


def until_decided(world, kind):
    """Run until such a decision is made, and return it without carrying it out."""
    for _ in range(20):
        world.control_claims().catch_up()
        world.cycle()
        while world.writes:
            if isinstance(decision := world.writes.popleft(), kind):
                return decision
            world.carry_out(decision)
    raise AssertionError(f"no {kind.__name__} was decided")


@pytest.mark.parametrize("model", [pod("p"), objects.pod("p", gpu=1)])
def test_a_refused_binding_gives_its_devices_back_and_backs_off(model):
    world = cluster(gpus=1)
    world.refuses_bind = lambda pod: pod.name == "p"
    world.add(model).settle()
    assert (allocated(world), world.holds()) == ([], {})
    assert sum(isinstance(each, Bind) for each in world.decided) == 1
    world.refuses_bind = lambda pod: False
    assert world.wait(2).devices("p") == ["gpu-0"]


def test_a_failed_pod_is_only_taken_off_a_claim_that_another_uses():
    world = cluster(dra.claim("c"), dra.pod("p", "c"))
    world.refuses_bind = lambda pod: True
    world.add(dra.pod("q", "c")).settle()
    assert world.get("c", ResourceClaim).reserved_for == (world.get("p").uid,)


def test_a_gang_writes_every_claim_before_its_first_binding():
    world = cluster(*gang("g", 4), nodes="ab")
    kinds = [type(each) for each in world.decided if isinstance(each, AllocateDevices | Bind)]
    assert kinds == [AllocateDevices] * 4 + [Bind] * 4


def test_a_gang_gets_all_its_devices_or_none():
    world = cluster(*gang("g", 5), nodes="ab")
    assert (allocated(world), world.holds()) == ([], {})
    assert world.add(pod("p", "two"), pod("q", "two")).settle().node("q")


def test_a_claim_that_cannot_be_written_undoes_the_whole_gang():
    world = cluster(nodes="ab")
    world.refuses_allocation = lambda claim: claim.name == "g-2-one"
    world.add(*gang("g", 4)).settle()
    assert (allocated(world), world.holds()) == ([], {})
    assert "PodDevicesBindFailure" in world.report("g-0").message
    world.refuses_allocation = lambda claim: False
    assert len(allocated(world.wait(2))) == 4


@pytest.mark.parametrize("first", [0, 1])
def test_a_gangs_members_see_the_claim_that_they_share(first):
    declared = {"berth.dev/gang": "g", "berth.dev/gang-min": "2"}
    members = [
        dra.pod(f"g-{n}", "c", cpu=1 + 8 * (n == first), annotations=declared) for n in (0, 1)
    ]
    world = cluster(dra.claim("c"), *members, gpus=1, nodes="ab")
    assert world.node("g-0") == world.node("g-1") != ""


def test_a_gang_of_whole_gpus_is_not_misled_by_what_shares_leave():
    world = cluster(nodes="abcdefgh", shareable=True)
    for n in range(16):
        selector = f"device.attributes['{dra.DRIVER}'].uuid == 'GPU-{n % 2}'"
        where = {objects.HOSTNAME: "abcdefgh"[n // 2]}
        small = dra.request("gpu", 1, selector, capacity={"memory": "1Gi"})
        world.add(*asking(f"s{n}", small, nodeSelector=where))
    world.settle().add(*gang("g", 4)).settle()
    assert world.report("g-0").reason == "Unschedulable"


def test_a_write_that_outlives_its_hold_keeps_its_device():
    world = cluster(gpus=1).add(pod("p"))
    late = until_decided(world, AllocateDevices)
    claim = world.get("p-one", ResourceClaim)
    world.add(pod("high", priority=10)).settle()
    assert world.report("high").reason == "Pipelined"
    world.store(
        replace(
            claim,
            protected=True,
            results=late.hold.allocation.devices[0].results,
            reserved_for=(late.pod.uid,),
        )
    )
    world.catch_up()
    world.scheduler.devices_written(late.pod.uid, late.hold)
    assert allocated(world.settle()) == ["high-one"]
    assert world.node("high") == "a"


@pytest.mark.parametrize("model", [pod("p"), objects.pod("p", gpu=1)])
def test_after_a_crash_an_allocated_claim_is_finished(model):
    world = cluster(gpus=1, nodes="ab").add(model)
    node = until_decided(world, Bind).hold.node
    world.add(pod("q"), pod("r")).restart().settle()
    assert world.node("p") == node
    assert not any(isinstance(each, DeallocateDevices) for each in world.decided)


def test_after_a_crash_an_allocated_claim_is_undone_if_its_node_is_full():
    world = cluster(gpus=1).add(pod("p", cpu=1))
    until_decided(world, Bind)
    world.add(objects.pod("other", 16, node="a")).restart().settle()
    assert (allocated(world), world.report("p").reason) == ([], "Unschedulable")


@pytest.mark.parametrize("written", [1, 2, 3])
def test_after_a_crash_a_gang_with_some_claims_written_starts_whole(written):
    world = cluster(nodes="ab").add(*gang("g", 3))
    writes = [until_decided(world, AllocateDevices), *world.writes]
    for each in [e for e in writes if isinstance(e, AllocateDevices)][:written]:
        world.carry_out(each)
    world.restart().settle()
    assert len({(world.node(f"g-{n}"), *world.devices(f"g-{n}")) for n in range(3)}) == 3
    assert all(world.node(f"g-{n}") for n in range(3))


def test_a_claim_that_was_left_allocated_is_used_or_else_given_up():
    left = dra.allocated(dra.claim("c"), "b", "gpu-1")
    assert cluster(left, dra.pod("p", "c"), nodes="ab").devices("p") == ["gpu-1"]
    world = cluster(left, dra.pod("p", "c", nodeSelector={objects.HOSTNAME: "a"}), nodes="ab")
    assert world.node("p") == "a"


def test_another_schedulers_claims_are_left_alone_and_count():
    theirs = dra.allocated(dra.claim("c"), "a", "gpu-0")
    world = cluster(theirs, dra.pod("other", "c", scheduler="default"), pod("p"), gpus=1)
    assert (allocated(world.wait(120)), world.report("p").reason) == (["c"], "Unschedulable")


def test_a_device_that_another_takes_first_is_not_bound_to():
    world = cluster(gpus=1).add(pod("p"))
    bind = until_decided(world, Bind)
    world.add(dra.allocated(dra.claim("theirs"), "a", "gpu-0")).catch_up()
    world.carry_out(bind)
    assert (allocated(world.settle()), world.node("p")) == (["theirs"], "")


def test_a_device_that_vanishes_before_the_binding_is_not_bound_to():
    world = cluster(gpus=1).add(pod("p"))
    write = until_decided(world, AllocateDevices)
    world.carry_out(write)
    world.remove(f"a-{dra.DRIVER}", kind=ResourceSlice).settle()
    assert "to be published again" in world.report("p").message
    assert (allocated(world.wait(61)), world.node("p")) == ([], "")


def test_a_binding_is_not_sent_once_its_devices_pool_is_being_published_again():
    world = cluster(gpus=1).add(pod("p"))
    bind = until_decided(world, Bind)
    world.remove(f"a-{dra.DRIVER}", kind=ResourceSlice).catch_up()
    world.carry_out(bind)
    assert (allocated(world.wait(120)), world.node("p")) == ([], "")


@pytest.mark.parametrize(("consumer", "device"), [("pods", "gpu-1"), ("jobs", "gpu-0")])
def test_a_claim_on_a_tainted_device_is_joined_only_if_it_stays_allocated(consumer, device):
    claim = dra.allocated(dra.claim("c"), "a", "gpu-0")
    claim["status"]["reservedFor"] = [{"resource": consumer, "name": "gone", "uid": "gone"}]
    tainted = dra.resource_slice("a", [dra.gpu(0, taints=[dra.taint("xid")]), dra.gpu(1)])
    world = cluster(tainted, gpus=0)
    world.controls_claims = False
    world.add(claim, dra.pod("p", "c")).wait(90).control_claims().wait(10)
    (result,) = world.get("c", ResourceClaim).results
    assert (world.node("p"), result.device[2]) == ("a", device)


def test_a_device_that_is_allocated_twice_is_reported_until_it_is_not():
    twice = [dra.allocated(dra.claim(name), "a", "gpu-0") for name in "cd"]
    world = cluster(*twice, dra.allocated(dra.claim("e"), "a", "gpu-1"))
    assert [len(world.notices(name, "DeviceAllocatedTwice")) for name in "cde"] == [1, 1, 0]
    assert len(world.scheduler.claims.overallocated) == 1
    assert not world.remove("d", kind=ResourceClaim).settle().scheduler.claims.overallocated


def attaching():
    return cluster(dra.resource_slice("a", [dra.gpu(0, **dra.binding())]), pod("p"), gpus=0)


@pytest.mark.parametrize("restarts", [False, True])
def test_a_pod_is_bound_once_its_binding_conditions_are_true(restarts):
    world = attaching()
    if restarts:
        world.restart().settle()
    assert world.report("p")[:2] == (
        "BindingDevices",
        'Placed on a, waiting for Attached of resourceclaim "p-one".',
    )
    assert world.change("p-one", ResourceClaim, awaited=()).settle().node("p") == "a"


def test_a_failure_condition_or_the_timeout_deallocates():
    world = attaching().change("p-one", ResourceClaim, failure="AttachFailed").settle()
    assert (allocated(world), world.report("p").reason) == ([], "SchedulerError")
    assert "reports AttachFailed" in world.report("p").message
    world = attaching().wait(600)
    assert (allocated(world), world.holds()) == ([], {})


def test_pods_with_claims_wait_while_slices_cannot_be_read_and_others_do_not():
    world = cluster().cannot_read("resourceslices.resource.k8s.io")
    world.add(pod("p"), objects.pod("plain")).settle()
    assert (world.report("p").reason, world.node("plain")) == ("KindUnavailable", "a")
    assert world.cannot_read().settle().node("p") == "a"


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_gangs_earlier_members_leave_the_devices_that_later_ones_need(order):
    declared = {"berth.dev/gang": "g", "berth.dev/gang-min": "3"}
    choices = [(0, 1), (0, 2), (2, 0)]
    members = [
        asking(
            f"g-{n}",
            dra.request("gpu", 1, " || ".join(map(numbered, choices[each]))),
            annotations=declared,
        )
        for n, each in enumerate(order)
    ]
    world = cluster(*(each for pair in members for each in pair), gpus=3)
    assert world.devices(f"g-{order.index(0)}") == ["gpu-1"]
    assert len(allocated(world)) == 3


def test_a_claim_that_is_reserved_for_a_pod_which_does_not_name_it_is_not_waited_for():
    world = cluster(objects.pod("other", node="a"), gpus=1)
    other = {"metadata": {"name": "other", "uid": world.get("other").uid}}
    world.add(dra.allocated(dra.claim("c"), "a", "gpu-0", pods=[other]), pod("p", priority=9))
    assert (world.settle().report("p").reason, world.victims) == ("Unschedulable", [])


def test_an_elastic_member_stays_demand_over_a_restart_while_its_gang_waits_for_devices():
    declared = {"berth.dev/gang": "g", "berth.dev/gang-min": "2"}
    gpus = dra.resource_slice("a", [dra.gpu(n, **dra.binding()) for n in range(3)])
    world = cluster(gpus, *(pod(f"g-{n}", annotations=declared) for n in range(3)), gpus=0)
    assert world.report("g-2").reason == "WaitingForGang"
    assert not world.restart().ledger.blocked
    assert not world.settle().ledger.blocked


def test_pods_that_share_a_claim_whose_conditions_never_come_give_it_up_together():
    slow = dra.resource_slice("a", [dra.gpu(0, **dra.binding())])
    world = cluster(slow, dra.claim("c"), dra.pod("p", "c"), gpus=0).wait(100)
    world.add(dra.pod("q", "c"), objects.node("b"), dra.gpu_slice("b")).wait(700)
    assert (world.node("p"), world.node("q")) == ("b", "b")
