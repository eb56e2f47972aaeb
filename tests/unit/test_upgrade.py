"""Starting on what each format version stored. The samples are objects from a real API server."""

import re
from functools import partial
from pathlib import Path

import pytest
import yaml

from berth.explain.usage import report
from berth.kube import kinds
from berth.kube.parse.scheduler_status import scheduler_status
from berth.model.claims import ResourceClaim
from berth.model.holds import PipelineCause
from berth.model.maintenance import MaintenanceWindow
from berth.model.objects import Node
from berth.model.queues import Queue
from berth.model.reservations import Reservation
from berth.model.times import parse_instant
from berth.model.usage import Usage, part_of
from berth.scheduler.decisions import DeallocateDevices, WriteStatus
from tests import devices as dra
from tests.objects import GPU, gang, node, pod
from tests.workloads import LWS, lws_pods, owned
from tests.world import World

STORED = Path(__file__).parents[1] / "stored"


def load(version, name, edit=lambda world: None, **config):
    """Starts Berth on a sample, one second after it was captured."""
    text = (STORED / version / f"{name}.yaml").read_text()
    world = World(**config)
    world.now = parse_instant(re.search("^# captured: (.*)", text, re.MULTILINE)[1]) + 1
    for raw in yaml.safe_load_all(text):
        if raw["kind"] != "PriorityClass":  # The pods carry its value.
            world.store(kinds.parse(raw))
    edit(world)
    return world.restart().settle()


@pytest.fixture(params=["v1", "v2"])
def start(request):
    """Later versions store all these as version 2 does."""
    return partial(load, request.param)


def status_writes(world):
    return [each for each in world.decided if isinstance(each, WriteStatus)]


def hold_of(world, name):
    return world.ledger.holds[world.get(name).uid]


@pytest.mark.parametrize(
    ("sample", "leaving", "promised", "cause", "source"),
    [
        ("promise-release", "leaver", "successor", PipelineCause.RELEASE, None),
        ("promise-preemption", "victim", "preemptor", PipelineCause.PREEMPTION, None),
        ("promise-reclaim", "victim", "reclaimer", PipelineCause.RECLAIM, None),
        ("promise-hand-over", "warm", "owner", PipelineCause.HAND_OVER, "warm"),
        ("promise-reservation", "earlier", "owner", PipelineCause.RELEASE, "room"),
        ("promise-starvation-known", "running", "large", PipelineCause.AHEAD, None),
        ("promise-starvation-unknown", "running", "large", PipelineCause.AHEAD, None),
    ],
)
def test_a_promise_is_kept(start, sample, leaving, promised, cause, source):
    world = start(sample)
    hold, said = hold_of(world, promised), world.report(promised)
    assert (hold.cause, hold.source and hold.source.name) == (cause, source)
    assert (hold.start is not None) == sample.endswith("-known")
    assert (said.node, world.get(promised).record.hold) == (hold.node, hold.recorded())
    older = pod("older", 1, namespace=world.get(promised).namespace)
    older["metadata"]["creationTimestamp"] = "2020-01-01T00:00:00Z"
    world.add(older).remove(leaving).settle()
    assert (world.node(promised), world.victims) == (hold.node, [])


def test_the_marked_victim_is_evicted_and_no_other(start):
    def make_the_other_a_cheaper_victim(world):
        [other] = (each for each in world.all() if each.running and not each.evicted_for)
        world.change(other.name, started=world.now)

    [victim] = start("marked-victim", make_the_other_a_cheaper_victim).evicted
    assert victim.pod.disruption_target


def test_the_rest_of_a_partly_evicted_gang_is_evicted(start):
    assert sorted(start("gang-partly-evicted").victims) == ["train-1", "train-2"]


@pytest.mark.parametrize("sample", ["gang-started", "gang-started-silent"])
def test_a_started_gang_is_not_rolled_back(start, sample):
    def refuse_binds(world):
        world.refuses_bind = lambda _: True

    world = start(sample, refuse_binds).wait(5)
    first = world.get("train-0")
    world.add(*gang("train", 1, 1, minimum=first.gang.minimum, first=9, namespace=first.namespace))
    assert world.wait(300).restart().wait(300).victims == []


@pytest.mark.parametrize("sample", ["borrower-known", "borrower-unknown"])
def test_a_borrower_is_evicted_when_its_loan_ends_whatever_it_edits(start, sample):
    world = start(sample)
    borrower = world.get("borrower")
    world.change("borrower", timing=borrower.timing._replace(borrowed_until=4e9)).restart()
    assert world.settle().victims == []
    world.now = max(world.now, borrower.borrowed_until + 1)
    assert world.remove("running").settle().victims == ["borrower"]


def test_a_pod_that_waits_for_its_volume_keeps_its_node(start):
    def add_a_rival(world):
        world.add(pod("rival", 4, priority=1, preemptionPolicy="Never"))

    assert hold_of(start("binding-volumes", add_a_rival), "writer").node == "n1"


def test_a_preemptor_whose_binding_was_refused_evicts_nobody(start):
    def fill_the_node(world):
        world.refuses_bind = lambda _: True
        world.add(pod("again", 4, node="n1"))

    assert start("bind-refused", fill_the_node).wait(100).victims == []


def test_a_consumer_that_has_ended_has_used_its_reservation_up(start):
    world = start("consumer", lambda world: world.change("consumer", phase="Succeeded"))
    assert world.status("room").phase == "Succeeded"


def test_the_room_behind_a_leader_goes_to_its_worker():
    world = load(
        "v3",
        "leader",
        lambda world: world.add(pod("rival", 4)),
        gangs={"infer": ["LeaderWorkerSet"]},
    )
    worker = lws_pods("serve", 0, 2, [1], annotations={f"{LWS}exclusive-topology": "rack"})
    assert (world.add(*worker).settle().node("serve-0-1"), world.node("rival")) == ("a1", "")


def test_the_room_of_a_restarted_gang_goes_to_its_new_members():
    world = load("v3", "gang-restarted", lambda world: world.add(pod("rival", 4, priority=-1)))
    world.add(*gang("train", 1, 4, minimum=2, first=3)).settle()
    assert {world.node("train-2"), world.node("train-3")} == {"b0", "b1"}


def gpu_pod(name, queue):
    return pod(name, gpu=1, labels={"berth.dev/queue": queue})


def test_a_hold_behind_a_minimum_run_time_evicts_at_its_start():
    world = load("v4", "min-runtime")
    hold = hold_of(world, "claimant")
    assert (hold.node, hold.will_evict, hold.victims) == ("h100", True, (world.get("young").uid,))
    assert hold.start == world.get("young").started + 600
    assert world.wait(hold.start - world.now - 1).victims == []
    assert world.wait(2).victims == ["young"]
    assert world.remove("young").settle().node("claimant") == "h100"


def test_quota_by_flavor_holds_and_its_statuses_stand():
    world = load("v4", "min-runtime").wait(5)
    assert status_writes(world) == []
    status = world.status("guest", Queue)
    assert status.flavors["h100"].allocated == {GPU: 2000}
    assert f"Did you mean {GPU}?" in status.warning
    assert world.add(gpu_pod("more", "guest")).settle().node("more") == ""


def test_usage_goes_on_from_what_was_stored():
    world = load("v4", "usage", fairShare={"halfLife": "1h"})
    [stored] = world.all(Usage)
    assert [(each.queue, each.flavor) for each in report([stored], 0, world.now).items] == [
        ("lab", "h100"),
        ("other", "a100"),
    ]
    world.wait(stored.spec.until + 3600 - world.now)
    [written] = (e for e in world.scheduler.store_usage(world.now) if e.spec.part == part_of("lab"))
    before, after = stored.spec.queues, written.spec.queues
    assert after["lab"].hours == before["lab"].hours
    assert after["lab"].recent[GPU] == pytest.approx(before["lab"].recent[GPU] / 2)
    assert after["other"].hours["a100"][GPU] == pytest.approx(
        before["other"].hours["a100"][GPU] + 1000
    )


def test_a_budget_stays_spent_until_it_renews():
    world = load("v4", "usage", lambda world: world.add(gpu_pod("next", "lab")))
    assert world.report("next").reason == "QueueBudgetSpent"
    assert world.wait(parse_instant("2027-01-04T00:00:01Z") - world.now).node("next")


def asking(name, memory, **options):
    return dra.claim(name, dra.request(capacity={"memory": memory})), dra.pod(name, name, **options)


def test_a_promised_share_of_a_device_is_kept():
    world = load("v5", "promise-devices")
    [claim] = hold_of(world, "preemptor").allocation.devices
    assert claim == world.get("preemptor").record.hold.allocation.devices[0]
    world.add(*asking("rival", "30Gi")).remove("victim").settle()
    assert (world.devices("preemptor"), world.node("rival"), world.victims) == (["gpu-0"], "", [])


def test_a_wait_for_binding_conditions_goes_on_until_its_first_deadline():
    world = load("v5", "binding-devices")
    assert hold_of(world, "waiter").since == world.get("waiter").record.hold.since < world.now
    [claim] = world.all(ResourceClaim)
    assert (claim.awaited, world.node("waiter")) == (("Attached",), "")
    assert world.change(claim.name, ResourceClaim, awaited=()).settle().node("waiter") == "n1"


def test_a_reservations_devices_go_to_its_owner():
    world = load("v5", "reservation-devices", lambda world: world.add(*asking("rival", "20Gi")))
    assert status_writes(world) == []
    world.add(*asking("owner", "30Gi", labels={"owner": "room"})).settle()
    assert (world.devices("owner"), world.node("rival")) == (["gpu-0"], "")


@pytest.mark.parametrize(
    ("sample", "name"), [("allocated-unbound", "unbound"), ("extended-resource", "second")]
)
def test_the_allocated_claim_of_an_unbound_pod_is_finished_or_undone(sample, name):
    world = load("v5", sample)
    assert (world.node(name), world.devices(name)) == ("n1", ["gpu-1"])
    assert not any(isinstance(each, DeallocateDevices) for each in world.decided)
    world = load("v5", sample, lambda world: world.add(pod("filler", 4, node="n1")))
    assert (world.node(name), world.devices(name)) == ("", [])


def test_a_running_pods_extended_resource_keeps_its_device():
    world = load("v5", "extended-resource", lambda world: world.add(pod("rival", gpu=1)))
    assert (world.devices("first"), world.node("rival")) == (["gpu-0"], "")


def placeholders(world):
    return [each for each in world.all() if each.placeholder_for]


def test_a_windows_status_stands_and_it_evicts_in_time():
    world = load("v6", "maintenance")
    window = world.get("w", MaintenanceWindow)
    assert (status_writes(world), window.ends - window.starts) == ([], 2 * 86400)
    assert world.add(pod("rival", 1)).wait(window.starts - world.now - 31).victims == []
    assert (world.wait(1).victims, world.node("rival")) == (["old"], "")
    assert world.remove("old").wait(window.ends - world.now).node("rival") == "n1"


def test_a_booking_keeps_its_victims_and_its_empty_placeholder_until_its_start():
    world = load("v6", "booking-over")
    [empty] = placeholders(world)
    assert (status_writes(world), empty.name, empty.deleted) == ([], "r-fd48f3d20d", None)
    assert world.wait(world.get("r", Reservation).starts - world.now - 31).victims == []
    assert world.wait(1).victims == ["old"]
    [full] = placeholders(world.remove("old").wait(30))
    assert (world.status("r").phase, full.node, full.requests["cpu"]) == ("Available", "n1", 4000)


def test_a_reservation_on_a_cordoned_node_moves_or_outlives_it():
    world = load("v6", "node-loss")
    assert (status_writes(world), world.status("r").node) == ([], "n1")
    assert world.add(node("n2")).settle().status("r").node == "n2"
    world = load("v6", "node-loss", lambda world: world.remove("n1", kind=Node))
    assert world.add(node("n2")).settle().status("r").node == "n2"


def test_a_queues_pod_makes_way_after_its_max_runtime_or_is_moved():
    world = load("v6", "max-runtime")
    [web] = world.all()
    assert world.add(pod("big", gpu=8)).wait(web.started + 86399 - world.now).victims == []
    assert world.wait(1).victims == [web.name]
    world = load("v6", "max-runtime").add(node("n2", gpu=2), pod("big", gpu=8)).settle()
    assert [each.reason for each in world.evicted] == ["Moved"]


def test_a_moves_destination_goes_to_the_replacement():
    world = load("v6", "moves", lambda world: world.add(pod("rival", gpu=6)))
    assert (hold_of(world, "big").cause, world.node("rival")) == (PipelineCause.MOVE, "")
    [move] = world.get("big").record.moves
    again = pod("db-0", gpu=2, labels={"apps.kubernetes.io/pod-index": "0"})
    world.remove("db-0").add(owned(again, "apps/v1", "StatefulSet", "db", move.controller)).settle()
    assert [world.node(each) for each in ("big", "db-0", "rival")] == ["n1", "n2", ""]
    assert world.holds() == {}


def test_a_gangs_placeholders_stay_until_it_is_placed():
    stored = []
    world = load("v6", "gang-placeholders", lambda world: stored.extend(placeholders(world)))
    assert (len(stored), placeholders(world)) == (2, stored)
    assert (bool(world.add(node("n2")).settle().node("etl-0")), placeholders(world)) == (True, [])


def test_what_a_leader_has_published_is_read():
    status = scheduler_status(yaml.safe_load((STORED / "v7/scheduler-status.yaml").read_text()))
    assert (status.name, status.settings.gangs.infers_from("JobSet")) == ("berth", True)
    assert list(status.jobs.values()) == [("vision", 1, parse_instant("2026-12-31T14:56:38Z"))]
