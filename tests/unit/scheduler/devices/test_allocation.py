"""Which devices a pod gets, and what it says when it gets none."""

import pytest

from berth.model.claims import ResourceClaim
from berth.model.devices import DeviceTaintRule, ResourceSlice
from tests import devices as dra
from tests import objects
from tests.objects import GPU, node
from tests.unit.scheduler.devices.scenes import (
    ATTRIBUTES,
    CLASS,
    allocated,
    asking,
    cluster,
    numbered,
    one_by_one,
    pod,
    share,
)

PARENT = f"{dra.DRIVER}/parentUUID"


def test_each_pod_gets_a_device_of_its_own_and_the_next_waits_for_one():
    world = cluster(pod("p"), pod("q"), pod("r"))
    assert (world.devices("p"), world.devices("q")) == (["gpu-0"], ["gpu-1"])
    assert world.report("r")[:2] == (
        "Unschedulable",
        "0/1 nodes are available: 1 node(s) didn't have enough free devices "
        'for request "gpu" of claim "one".',
    )
    assert world.remove("q").settle().devices("r") == ["gpu-1"]


def test_a_device_is_not_free_until_its_claim_is_deallocated():
    world = cluster(pod("p"), pod("q"), gpus=1)
    world.controls_claims = False
    assert world.remove("p").settle().report("q").reason == "Pipelined"
    assert world.control_claims().settle().node("q") == "a"


def test_a_claim_that_is_never_deallocated_ends_the_promise_on_it():
    world = cluster(pod("p"), pod("q"), gpus=1)
    world.controls_claims = False
    assert world.remove("p").wait(59).report("q").reason == "Pipelined"
    assert world.wait(2).report("q").reason == "Unschedulable"
    assert world.holds() == {}


@pytest.mark.parametrize(
    ("request_", "reason", "said"),
    [
        (dra.request(device_class="none"), "WaitingForDevices", '"none", which does not exist'),
        (dra.request("gpu", 1, numbered(7)), "Unschedulable", "no device that matches request"),
        (dra.request(count=3), "Unschedulable", "too few devices that match"),
        (dra.request("gpu", 1, f"{ATTRIBUTES}.index == 0"), "WaitingForDevices", "index"),
        (dra.request(count=2**62), "Unsupported", "more than the 32 devices"),
        (dra.request(derivedAttributes=[{}]), "Unsupported", '"derivedAttributes"'),
        (dra.request(allocationMode="Some"), "Unsupported", '"Some"'),
        ({"name": "gpu", "bestOf": [1]}, "Unsupported", '"bestOf"'),
        (dra.request(selectors=[{"rego": {"a": 1}}]), "Unsupported", '"rego"'),
    ],
)
def test_a_claim_that_cannot_be_met_harms_only_its_pod(request_, reason, said):
    world = cluster(*asking("bad", request_), pod("good"))
    assert world.node("good") == "a"
    assert world.report("bad").reason == reason
    assert said in world.report("bad").message


def test_a_pod_waits_for_its_claim_its_template_and_its_class():
    world = cluster(dra.pod("p", "c"), pod("q", "later"))
    assert 'resourceclaim "c" does not exist' in world.report("p").message
    assert 'resourceclaimtemplate "later"' in world.report("q").message
    world.add(dra.claim("c", dra.request(device_class="new")), dra.claim_template("later")).settle()
    assert (world.node("p"), world.node("q")) == ("", "a")
    assert world.add(dra.device_class("new")).settle().node("p") == "a"


def test_a_pod_that_came_before_the_slices_is_placed_when_they_come():
    world = cluster(pod("p"), objects.pod("q", gpu=1), gpus=0)
    world.add(dra.gpu_slice("a", 2)).settle()
    assert sorted(world.devices("p") + world.devices("q")) == ["gpu-0", "gpu-1"]


@pytest.mark.parametrize("key", ["gpu-fraction", "gpu-memory"])
def test_a_share_in_kais_dialect_waits_and_points_at_claims(key):
    report = cluster(objects.pod("p", annotations={key: "0.5"})).report("p")
    assert report.reason == "Unsupported"
    assert "ResourceClaim" in report.message


def test_the_first_alternative_that_some_node_has_is_taken():
    big = dra.request("big", 1, f"device.capacity['{dra.DRIVER}'].memory == quantity('80Gi')")
    either = dra.first_available("gpu", big, dra.request("small", 2))
    world = cluster(node("b"), dra.gpu_slice("b", 1, "80Gi"))
    one_by_one(world, asking("p", either), asking("q", either))
    assert (world.node("p"), world.devices("q")) == ("b", ["gpu-0", "gpu-1"])
    assert world.get("q", ResourceClaim).results[0].request == "gpu/small"


def test_all_needs_every_device_and_admin_access_takes_none():
    every = dra.request(count="All")
    world = one_by_one(cluster(pod("p")), asking("all", every))
    one_by_one(world, asking("admin", dra.request(count="All", admin=True)))
    assert (world.node("all"), world.devices("admin")) == ("", ["gpu-0", "gpu-1"])
    assert world.remove("p").settle().devices("all") == ["gpu-0", "gpu-1"]


def test_a_constraint_chooses_the_devices_and_is_named_when_it_cannot():
    gpus = [dra.gpu(n, attributes={"numa": numa}) for n, numa in enumerate((0, 1, 1, 2))]
    same = {"constraints": [dra.match(f"{dra.DRIVER}/numa")]}
    world = cluster(dra.resource_slice("a", gpus), gpus=0)
    one_by_one(world, *(asking(name, dra.request(count=2), **same) for name in "pq"))
    assert world.devices("p") == ["gpu-1", "gpu-2"]
    assert f'could not meet matchAttribute {dra.DRIVER}/numa of claim "q"' in (
        world.report("q").message
    )


def test_distinct_values_are_distinct_from_all_chosen_before():
    gpus = [dra.gpu(n, attributes={"numa": numa}) for n, numa in enumerate((0, 1, 0, 2))]
    apart = [dra.distinct(f"{dra.DRIVER}/numa")]
    world = cluster(
        dra.resource_slice("a", gpus), *asking("p", dra.request(count=3), constraints=apart), gpus=0
    )
    assert world.devices("p") == ["gpu-0", "gpu-1", "gpu-3"]


def test_an_earlier_request_leaves_the_device_that_a_later_one_needs():
    world = cluster(*asking("p", dra.request("any"), dra.request("first", 1, numbered(0))))
    results = world.get("p", ResourceClaim).results
    assert [(e.request, e.device.name) for e in results] == [("any", "gpu-1"), ("first", "gpu-0")]


def test_taints_and_rules_keep_a_device_from_requests_that_do_not_tolerate_them():
    world = cluster(dra.taint_rule("sick", "xid", pool="a"), pod("p"), gpus=2)
    assert "a taint that it does not tolerate" in world.report("p").message
    one_by_one(world, asking("q", dra.request(tolerations=[dra.toleration("xid")])))
    assert (world.node("p"), world.node("q")) == ("", "a")
    assert world.remove("sick", kind=DeviceTaintRule).settle().node("p") == "a"


def test_only_a_complete_pool_of_the_latest_generation_is_used():
    first = dra.resource_slice("a", [dra.gpu(5)], name="one", generation=2, slices=2)
    world = cluster(dra.gpu_slice("a", 2), first, pod("p"), gpus=0)
    assert "their pool is incomplete" in world.report("p").message
    world.add(dra.resource_slice("a", [], name="two", generation=2, slices=2)).settle()
    assert world.devices("p") == ["gpu-5"]
    world.remove("one", "two", kind=ResourceSlice).add(pod("q")).settle()
    assert world.devices("q") == ["gpu-0"]


def test_a_device_with_a_field_that_is_not_known_is_not_given():
    strange = dra.gpu(0, compatibilityGroups=["x"])
    world = cluster(dra.resource_slice("a", [strange]), pod("p"), gpus=0)
    assert 'does not support their field "compatibilityGroups"' in world.report("p").message


def test_pods_that_share_a_claim_go_where_its_device_is_and_count_it_once():
    pods = [dra.pod(name, "c") for name in "pqr"]
    world = cluster(dra.claim("c"), *pods, gpus=1, nodes="ab")
    assert len({world.node(name) for name in "pqr"} - {""}) == 1
    assert world.ledger.usage.from_idle.of("default")[CLASS] == 1000
    world.remove("p").settle()
    assert world.ledger.usage.from_idle.of("default")[CLASS] == 1000
    assert allocated(world.remove("q", "r").settle()) == []


def test_a_pod_whose_shared_claim_is_on_a_full_node_is_not_for_an_autoscaler():
    world = cluster(dra.claim("c"), dra.pod("p", "c", cpu=16), gpus=1, nodes="ab")
    assert world.add(dra.pod("q", "c", cpu=1)).settle().report("q").reason == "WaitingForDevices"
    assert world.remove("p").settle().node("q")


def test_a_device_that_many_nodes_reach_is_given_once_and_wakes_pods_elsewhere():
    fabric = dra.network_slice("fabric", [dra.device("link")])
    link = dra.request(device_class="link")
    world = cluster(fabric, dra.device_class("link", f"device.driver == '{dra.NETWORK_DRIVER}'"))
    world.add(node("b"))
    one_by_one(world, *(asking(n, link, nodeSelector={objects.HOSTNAME: n}) for n in "ab"))
    assert (world.node("a"), world.report("b").reason) == ("a", "WaitingForDevices")
    assert world.remove("a").settle().node("b") == "b"


def test_shares_fill_one_gpu_before_the_next():
    world = one_by_one(
        cluster(nodes="ab", shareable=True), *(pod(name, "quarter") for name in "pqrst")
    )
    assert len({world.node(name) for name in "pqrst"}) == 1
    assert [world.devices(name) for name in "pqrst"] == [["gpu-0"]] * 4 + [["gpu-1"]]
    assert world.ledger.usage.from_idle.of("default")[CLASS] == 1250


def test_room_on_two_gpus_is_no_room_for_one_share():
    world = one_by_one(cluster(shareable=True), *(asking(n, share("30Gi")) for n in "pq"))
    assert one_by_one(world, asking("r", share("20Gi"))).node("r") == ""
    assert world.remove("q").settle().devices("r") == ["gpu-1"]


def test_shares_that_are_large_in_different_capacities_fit_together():
    device = dra.shareable_gpu(capacity={"cores": 100})
    world = cluster(dra.resource_slice("a", [device]), gpus=0)
    for name, memory, cores in (("p", "32Gi", 10), ("q", "4Gi", 80)):
        one_by_one(world, asking(name, dra.request(capacity={"memory": memory, "cores": cores})))
    assert world.node("q") == "a"
    assert world.ledger.usage.from_idle.of("default")[CLASS] == 1600


@pytest.mark.parametrize("as_gang", [False, True])
def test_so_do_those_of_one_job(as_gang):
    sizes = {"p": {"memory": "32Gi", "cores": 10}, "q": {"memory": "4Gi", "cores": 80}}
    requests = {name: dra.request(name, capacity=each) for name, each in sizes.items()}
    declared = {"berth.dev/gang": "g", "berth.dev/gang-min": "2"}
    members = [e for k, one in requests.items() for e in asking(k, one, annotations=declared)]
    device = dra.resource_slice("a", [dra.shareable_gpu(capacity={"cores": 100})])
    world = cluster(device, *members if as_gang else asking("q", *requests.values()), gpus=0)
    assert world.node("q") == "a"


@pytest.mark.parametrize(
    ("name", "asked", "gibibytes"),
    [("memory", "15Gi", 16), (f"{dra.DRIVER}/memory", "1Gi", 2), ("memory", "21Gi", None)],
)
def test_a_share_is_rounded_by_the_policy(name, asked, gibibytes):
    memory = dra.policy("40Gi", "2Gi", minimum="2Gi", maximum="20Gi", step="2Gi")
    world = cluster(dra.gpu_slice("a", 1, memory, shareable=True), gpus=0)
    results = (
        one_by_one(world, asking("p", dra.request(capacity={name: asked})))
        .get("p", ResourceClaim)
        .results
    )
    assert (results and results[0].consumed[0][1] // 10**9 // 2**30) == gibibytes


def test_partitions_exclude_what_overlaps_them_and_fill_a_used_gpu_first():
    world = cluster(dra.mig_slice("a", 2), gpus=0)
    one_by_one(world, *(asking(n, dra.mig_request(profile="3g.20gb")) for n in "pq"), pod("whole"))
    assert {world.devices(name)[0][:5] for name in "pq"} == {"gpu-0"}
    assert world.devices("whole") == ["gpu-1"]
    assert one_by_one(world, asking("r", dra.mig_request())).node("r") == ""
    assert world.remove("p").settle().node("r") == "a"


def test_partitions_of_one_gpu_by_a_constraint():
    requests = dra.mig_request("x", "4g.20gb"), dra.mig_request("y", "1g.5gb", 3)
    world = one_by_one(cluster(dra.mig_slice("a", 2), gpus=0), asking("first", dra.mig_request()))
    one_by_one(world, asking("p", *requests, constraints=[dra.match(PARENT)]))
    assert {name[:5] for name in world.devices("p")} == {"gpu-1"}


def test_a_shared_partition_draws_on_its_counters_once():
    halves = [dra.shareable_gpu(n, "20Gi", consumes={"set": {"memory": "20Gi"}}) for n in range(3)]
    counters = [dra.counter_set("set", {"memory": "40Gi"})]
    world = cluster(dra.resource_slice("a", halves, sharedCounters=counters), gpus=0)
    one_by_one(world, *(pod(name, "quarter") for name in "pqrst"))
    assert [world.devices(n) for n in "pqrst"] == [["gpu-0"]] * 2 + [["gpu-1"]] * 2 + [[]]


def test_two_drivers_pools_of_one_name_share_no_counters():
    def pool(driver):
        device = dra.device("d", consumes={"set": {"slots": 1}})
        counters = [dra.counter_set("set", {"slots": 1})]
        return dra.resource_slice("a", [device], driver=driver, sharedCounters=counters)

    both = dra.request(count=2, device_class="any")
    world = cluster(pool("x.io"), pool("y.io"), dra.device_class("any"), *asking("p", both), gpus=0)
    assert world.devices("p") == ["d", "d"]


def test_used_nodes_go_before_empty_ones_and_small_devices_before_large():
    world = one_by_one(cluster(nodes="abc", gpus=4), *(pod(f"p{n}", cpu=1) for n in range(4)))
    assert len({world.node(f"p{n}") for n in range(4)}) == 1
    gpus = [dra.gpu(0, "80Gi"), dra.gpu(1, "16Gi"), dra.gpu(2, "40Gi")]
    world = cluster(dra.resource_slice("a", gpus), *asking("p", share("20Gi")), gpus=0)
    assert world.devices("p") == ["gpu-2"]
    small = dra.gpu_slice("b", 2, "16Gi")
    assert cluster(node("b"), small, pod("p")).node("p") == "b"


def test_an_extended_resource_is_served_by_a_plugin_or_by_devices():
    world = cluster(node("plugin", gpu=2), *(objects.pod(name, gpu=2) for name in "pqr"))
    by_node = {world.node(name): world.devices(name) for name in "pqr"}
    assert by_node == {"a": ["gpu-0", "gpu-1"], "plugin": [], "": []}
    assert world.ledger.usage.from_idle.of("default")[GPU] == 4000
    assert allocated(world.remove("p", "q", "r").settle()) == []


def test_an_extended_resource_and_a_claim_compete_for_the_same_devices():
    world = cluster(objects.pod("p", resources={CLASS: 1}), pod("q"), objects.pod("r", gpu=1))
    assert sorted(name for each in "pqr" for name in world.devices(each)) == ["gpu-0", "gpu-1"]


def test_an_extended_resource_may_stand_for_partitions():
    small = dra.device_class(
        "small", f"{ATTRIBUTES}.?profile == optional.of('1g.5gb')", extended="x.io/mig"
    )
    pods = [objects.pod(f"p{n}", resources={"x.io/mig": 1}) for n in range(8)]
    world = cluster(small, dra.mig_slice("a"), *pods, gpus=0)
    assert [world.node(f"p{n}") for n in range(8)] == ["a"] * 7 + [""]


def test_one_device_more_than_a_node_has_is_refused_at_once():
    requests = [dra.request(f"r{n}", 4) for n in range(8)]
    world = cluster(*asking("p", *requests), gpus=31)
    assert world.report("p").reason == "Unschedulable"
    assert world.scheduler.context.queue.unschedulable[world.get("p").uid].wait.until > 1e18


def hard_node(name):
    """Its 16 devices all differ, and have seven values of `numa`."""
    gpus = [dra.gpu(n, attributes={"numa": n % 7}) for n in range(16)]
    return node(name), dra.resource_slice(name, gpus)


def easy_node(name):
    return node(name), dra.resource_slice(
        name, [dra.gpu(n, attributes={"numa": n}) for n in range(8)]
    )


def eight_apart(name, **options):
    rules = [dra.distinct(f"{dra.DRIVER}/numa"), dra.distinct(f"{dra.DRIVER}/uuid")]
    return asking(name, *(dra.request(f"r{n}") for n in range(8)), constraints=rules, **options)


def test_a_search_that_runs_out_of_steps_says_so_and_goes_on_at_a_bounded_rate():
    world = cluster(*(e for name in "bcd" for e in hard_node(name)), *eight_apart("p"), gpus=0)
    assert world.report("p").reason == "WaitingForDevices"
    assert "their search goes on" in world.report("p").message
    assert "3 node(s) had too many ways" in world.wait(30).report("p").message
    assert world.scheduler.next_cycle_at > world.now + 30
    assert world.add(*easy_node("e")).settle().node("p") == "e"


def test_hard_searches_elsewhere_neither_block_a_preemption_nor_end_its_promise():
    world = cluster(*easy_node("e"), pod("low"), gpus=0)
    world.add(*(each for name in "bcdf" for each in hard_node(name)))
    assert one_by_one(world, eight_apart("high", priority=9)).victims == ["low"]
    assert one_by_one(world, eight_apart("other")).wait(5).report("high").node == "e"
    assert world.remove("low").settle().node("high") == "e"


@pytest.mark.parametrize("profile", ["1g.5gb", "2g.10gb", "3g.20gb"])
def test_the_request_with_the_least_choice_is_met_first(profile):
    requests = dra.mig_request("x", profile, 8), dra.mig_request("y", "4g.20gb", 8)
    world = cluster(dra.mig_slice("a", 8), *asking("p", *requests), gpus=0)
    assert [each.request for each in world.get("p", ResourceClaim).results] == [*"x" * 8, *"y" * 8]


def test_a_claim_that_no_empty_node_could_meet_says_so_and_gets_no_hold():
    requests = dra.mig_request("x", "1g.5gb", 4), dra.mig_request("y", "4g.20gb")
    never = asking("p", *requests, constraints=[dra.match(PARENT)])
    world = cluster(dra.mig_slice("a", 8), *never, gpus=0).wait(400)
    assert "could not meet matchAttribute" in world.report("p").message
    assert world.get("p").uid in world.ledger.blocked


def test_a_pod_that_came_first_gets_a_claim_though_its_share_is_of_nothing():
    unlimited = dra.policy("40Gi", "0", minimum="0")
    world = cluster(objects.pod("p", gpu=1), gpus=0)
    assert world.add(dra.gpu_slice("a", 1, unlimited, shareable=True)).settle().devices("p")


def test_a_class_with_a_field_that_is_not_known_serves_no_extended_resource():
    world = cluster(dra.gpu_class(novelty="x"), objects.pod("p", gpu=1))
    assert (world.report("p").reason, '"novelty"' in world.report("p").message) == (
        "Unsupported",
        True,
    )
    assert world.add(node("plugin", gpu=1)).settle().node("p") == "plugin"


def test_nodes_that_have_come_and_gone_leave_nothing_in_the_device_table():
    world = cluster(pod("p"))
    for name in (f"n{n}" for n in range(100)):
        world.add(dra.gpu_slice(name, 1, f"{name[1:]}Mi")).catch_up()
        world.ledger.advance(world.now)
        world.remove(f"{name}-{dra.DRIVER}", kind=ResourceSlice).catch_up()
        world.ledger.advance(world.now)
        world.now += 61
    table = world.add(pod("q"), pod("r")).settle().ledger.devices.table
    assert max(len(table.places), len(table.models)) < 70
    assert (world.devices("q"), world.node("r")) == (["gpu-1"], "")
