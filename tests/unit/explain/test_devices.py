"""What `explain`, `nodes` and `holds` find about DRA devices."""

import pytest

from berth.explain import cluster as views
from berth.explain import devices
from berth.explain.cluster import HoldCause, ResourceBreakdown
from berth.explain.device_requests import Obstacle
from berth.explain.devices import DeviceState, UseState
from berth.explain.dry_run import DryRunScheduler
from berth.explain.tasks import Explainer, Verdict
from berth.model.quantities import NANO
from berth.model.reservations import Reservation
from tests import devices as dra
from tests import objects
from tests.objects import GPU, node, queue, reservation
from tests.unit.explain.test_explain import listed, surveyed
from tests.unit.scheduler.devices.scenes import (
    ATTRIBUTES,
    asking,
    cluster,
    gang,
    numbered,
    one_by_one,
    pod,
    share,
)

GI = 2**30 * NANO
MEMORY = f"{dra.DRIVER}/memory"


def explained(world, name, *kind):
    ledger = listed(world)
    task = ledger.task(world.get(name, *kind).uid)
    return Explainer(DryRunScheduler(ledger)).explain(task)


def names(given):
    return sorted(each.result.device.name for each in given)


def uses(found):
    return {
        view.found.device.id.name: [(e.state, *(t.name for t in e.holders)) for e in view.uses]
        for view in found
    }


@pytest.mark.parametrize(
    ("request_", "obstacle", "selector"),
    [
        (dra.request(device_class="lost"), Obstacle.NO_CLASS, ""),
        (dra.request(device_class=dra.MIG_CLASS), Obstacle.CLASS_SELECTOR, "== 'mig'"),
        (dra.request("gpu", 1, numbered(0), numbered(9)), Obstacle.SELECTOR, "GPU-9'"),
        (dra.request("gpu", 1, f"{ATTRIBUTES}.x == 1"), Obstacle.SELECTOR_ERROR, "x == 1"),
        (share("41Gi"), Obstacle.CAPACITY, ""),
    ],
)
def test_it_names_what_leaves_a_request_without_devices(request_, obstacle, selector):
    world = one_by_one(cluster(), asking("p", dra.request("fine"), request_))
    found = explained(world, "p")
    fine, failed = (each.supply for each in found.requests)
    assert (found.reason, found.message) == world.report("p")[:2]
    assert (fine.obstacle, fine.free, failed.obstacle) == (None, 2, obstacle)
    assert failed.selector.endswith(selector)
    assert found.misses == ()


def test_it_names_the_taints_that_a_request_does_not_tolerate():
    world = cluster(dra.taint_rule("t", "broken", device="gpu-0"), pod("p", "two"))
    (request,) = explained(world, "p").requests
    assert (request.supply.matching, request.supply.usable) == (2, 1)
    assert [each.key for each in request.supply.taints] == ["broken"]


def test_it_names_a_template_that_is_missing():
    assert explained(cluster(pod("p", "lost")), "p").missing_templates == ("lost",)


def test_it_says_who_has_each_device_that_is_in_the_way():
    world = one_by_one(cluster(gpus=4), pod("runs"), pod("old"), reservation("r", model=pod("x")))
    world.add(dra.allocated(dra.claim("stray"), "a", "gpu-3")).terminate("old")
    found = explained(one_by_one(world, pod("next"), pod("late")), "late")
    (miss,) = found.misses
    assert (miss.node, miss.short) == ("a", {})
    assert sorted(uses(miss.taken).values()) == [
        [(UseState.RELEASING, "old"), (UseState.PROMISED, "next")],
        [(UseState.RESERVED, "r")],
        [(UseState.USED,)],
        [(UseState.USED, "runs")],
    ]
    assert sorted(each.holder.name for each in found.in_the_way) == ["next", "r"]


def test_shares_that_add_up_to_enough_are_still_a_miss():
    halves = (asking(name, share("25Gi")) for name in "xy")
    world = one_by_one(cluster(shareable=True), *halves, asking("p", share("20Gi")))
    found = explained(world, "p")
    assert (found.verdict, found.requests[0].supply.free) == (Verdict.WAITING, 0)
    assert [each.left for each in found.misses[0].taken] == [((MEMORY, 15 * GI),)] * 2


def test_a_node_that_can_never_meet_a_constraint_is_not_near_and_its_holds_not_in_the_way():
    same = [dra.match(f"{dra.DRIVER}/uuid")]
    world = one_by_one(cluster(gpus=3), reservation("r", model=pod("x")))
    found = explained(one_by_one(world, asking("p", dra.request(count=2), constraints=same)), "p")
    assert "could not meet matchAttribute" in found.blockers[0][0]
    assert (found.misses, found.in_the_way) == ((), ())


def test_a_node_with_the_devices_is_short_only_of_the_rest():
    (miss,) = explained(cluster(pod("p", cpu=17)), "p").misses
    assert miss == ("a", {"cpu": 1000}, (), ())


def test_a_device_plugins_node_is_short_of_an_amount():
    world = cluster(node("plugin", gpu=2), objects.pod("x", gpu=1, node="plugin"), gpus=2)
    found = explained(one_by_one(world, pod("y", "two"), objects.pod("p", gpu=2)), "p")
    assert {each.node: (each.short, len(each.taken)) for each in found.misses} == {
        "plugin": ({GPU: 1000}, 0),
        "a": ({}, 2),
    }


def test_the_members_that_would_fit_are_not_said_to_hold_devices():
    found = explained(cluster(*gang("g", 3)), "g-0")
    assert found.gang.fitting == 2
    assert {use.state for each in found.misses[0].taken for use in each.uses} == {UseState.PLANNED}


def test_a_reservation_is_told_why_it_waits_and_which_devices_it_has():
    world = one_by_one(cluster(), *(reservation(n, model=pod("x", "two")) for n in ("r", "s")))
    assert names(explained(world, "r", Reservation).devices) == ["gpu-0", "gpu-1"]
    taken = explained(world, "s", Reservation).misses[0].taken
    assert list(uses(taken).values()) == [[(UseState.RESERVED, "r")]] * 2


def test_the_dry_run_gives_the_devices_that_the_scheduler_then_does():
    world = cluster(gpus=3, nodes="ab", shareable=True)
    world.add(*gang("g", 2), pod("q", "quarter"), objects.pod("plain", gpu=1))
    world.add(pod("pair", "two"), pod("more", "two")).control_claims()
    explainer = Explainer(DryRunScheduler(listed(world)))
    foreseen = {each.name: explainer.explain(each) for each in world.all()}
    world.settle()
    assert {name: (each.node, names(each.devices)) for name, each in foreseen.items()} == {
        each.name: (each.node, world.devices(each.name)) for each in world.all()
    }
    assert {each.verdict for each in foreseen.values()} == {Verdict.FITS, Verdict.WAITING}


def test_a_preemptor_is_shown_the_device_that_it_is_promised():
    world = one_by_one(cluster(), pod("x"), pod("y"))
    found = explained(world.add(*asking("p", dra.request("gpu", 1, numbered(1)), priority=9)), "p")
    assert (found.verdict, names(found.devices)) == (Verdict.PIPELINED, ["gpu-1"])
    assert [world.devices(each.pod.name) for each in found.awaits] == [["gpu-1"]]


@pytest.mark.parametrize("is_allocated", [False, True])
def test_binding_conditions_are_named_and_not_waited_for(is_allocated):
    world = cluster(dra.resource_slice("a", [dra.gpu(0, **dra.binding())]), gpus=0)
    world.add(pod("p")).control_claims()
    found = explained(world.settle() if is_allocated else world, "p")
    assert found.verdict is Verdict.FITS
    assert found.message == "It fits on a, and is bound once its devices report Attached."


def test_a_queues_limit_on_devices_is_named():
    team = {"berth.dev/queue": "team"}
    world = cluster(queue("team", limit={GPU: "500m"}), shareable=True)
    world = one_by_one(world, *(pod(name, "quarter", labels=team) for name in "xyp"))
    assert explained(world, "p").limit[:5] == ("team", GPU, 500, 500, 250)


def test_a_gpu_counts_once_however_it_is_partitioned():
    world = cluster(dra.mig_slice("a", 2), gpus=0)
    world = one_by_one(world, asking("p", dra.mig_request(profile="7g.40gb")))
    (view,) = views.nodes(surveyed(world))
    assert view.drivers() == {dra.DRIVER: ResourceBreakdown(2000, 1000, 0, 0, 1000)}
    states = [each.state for each in view.devices]
    assert [states.count(each) for each in ("taken", "blocked", "free")] == [1, 14, 15]


def test_a_reservation_shows_the_share_that_its_owners_have_left():
    world = cluster(dra.claim_template("half", share("20Gi")), gpus=1, shareable=True)
    world = one_by_one(world, reservation("r", model=pod("x", "half"), allocateOnce=False))
    ledger = surveyed(one_by_one(world, pod("own", "quarter", labels={"owner": "r"})))
    (held,), (view,) = views.holds(ledger), views.nodes(ledger)
    assert [each.result.consumed for each in held.devices] == [((MEMORY, 10 * GI),)]
    assert view.devices[0][1:3] == (DeviceState.SHARED, ((MEMORY, 20 * GI),))
    assert view.drivers()[dra.DRIVER] == ResourceBreakdown(1000, 250, 0, 250, 500)


def test_a_pod_that_waits_for_a_binding_condition_is_a_hold():
    world = cluster(dra.resource_slice("a", [dra.gpu(0, **dra.binding())]), pod("p"), gpus=0)
    (held,) = views.holds(surveyed(world))
    assert (held.why, names(held.devices)) == (HoldCause.DEVICES, ["gpu-0"])


def test_a_device_that_several_nodes_reach_is_listed_once():
    ledger = surveyed(cluster(dra.network_slice("fabric", [dra.device("link")]), nodes="ab"))
    assert [len(each.devices) for each in views.nodes(ledger)] == [2, 2]
    assert uses(devices.remote(ledger)) == {"link": []}
