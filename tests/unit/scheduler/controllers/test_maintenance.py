"""Maintenance windows."""

import pytest

from berth.model.maintenance import MaintenanceWindow
from berth.model.objects import Node
from berth.model.reservations import Reservation
from berth.model.times import NEVER, timestamp
from berth.scheduler.controllers import maintenance
from tests import workloads as w
from tests.groups import budget
from tests.objects import HOSTNAME, gang, maintenance_window, node, pod, queue, reservation
from tests.reserving import owner, reservation_set, reusable, says
from tests.unit.scheduler.actions.test_starvation import (
    ACCEPTS_EVICTION,
    SOON,
    promise,
    restarts,
    settle,
    work,
)
from tests.unit.scheduler.planning.test_bookings import booking, refusal
from tests.world import START, World


def window(start=1000, duration="1000s", *, name="w", on="n1", evict=None):
    selector = on if isinstance(on, dict) else {HOSTNAME: on}
    return maintenance_window(name, timestamp(START + start), duration, evict=evict, **selector)


def status(world):
    return world.status("w", MaintenanceWindow)


def in_the_way(world):
    return {each.name: (each.reason, each.until - START) for each in status(world).in_the_way}


def guarded(name, **options):
    return pod(name, 1, node="n1", labels={"app": "b"}, **options)


# What the nodes take


@restarts
def test_its_nodes_take_only_what_ends_or_accepts_eviction_and_return_by_themselves(restart):
    pods = work("short", 1, 970), work("long", 1, 971), pod("endless", 1)
    world = World(node("n1", 4), window(), *pods, pod("willing", 1, annotations=ACCEPTS_EVICTION))
    settle(world.settle(), restart)
    assert [each.name for each in world.all() if each.node] == ["short", "willing"]
    assert world.report("endless").message.startswith(
        "0/1 nodes are available: 1 node(s) had a maintenance window. MaintenanceWindow w closes "
        f"n1 from {timestamp(START + 1000)}. It could borrow that room with a run time"
    )
    assert (world.wait(969).victims, world.wait(1).victims) == ([], ["willing"])
    world.remove("short", "willing").add(work("tiny", 1, 1)).wait(30)
    assert (status(world).phase, status(world).drained.status) == ("Active", True)
    assert not any(each.node for each in settle(world, restart).wait(999).all())
    assert all(each.node for each in world.wait(1).all())
    assert (status(world).phase, world.holds()) == ("Finished", {})


@pytest.mark.parametrize("change", ["delete", "edit", "relabel"])
def test_a_waiter_is_woken_when_the_window_no_longer_covers_the_node(change):
    world = World(node("n1", labels={"rack": "a"}), window(on={"rack": "a"}), pod("p", 1)).settle()
    assert world.node("p") == ""
    if change == "delete":
        world.remove("w", kind=MaintenanceWindow)
    else:
        world.add(window(on={"rack": "b"}) if change == "edit" else node("n1"))
    assert world.settle().node("p") == "n1"


def test_a_short_pod_gets_freed_room_though_a_long_one_of_its_size_is_ahead_of_it():
    world = World(
        node("n1", 4), window(), work("old", 4, 100, node="n1"), starvation={"maxHolds": 0}
    )
    world.add(work("long", 4, 5000)).wait(1).add(work("short", 4, 100)).settle()
    assert world.remove("old").settle().node("short") == "n1"


def test_a_pod_that_accepts_eviction_prefers_a_node_where_it_is_not_evicted():
    world = World(
        node("n1", 64), node("n2", 4), window(), pod("p", 4, annotations=ACCEPTS_EVICTION)
    )
    assert world.settle().node("p") == "n2"


def test_a_daemon_sets_pod_is_placed_even_during_the_window():
    daemon = w.owned(pod("daemon", 1), "apps/v1", "DaemonSet", "d")
    world = World(node("n1"), window(-10, evict=True), daemon).settle()
    assert (world.node("daemon"), world.victims) == ("n1", [])


@pytest.mark.parametrize(("seconds", "victims"), [(100, ["low"]), (None, [])])
def test_only_a_preemptor_that_ends_in_time_evicts_there(seconds, victims):
    world = World(node("n1", 4), pod("low", 4, node="n1"), window())
    assert world.add(work("high", 4, seconds, priority=1)).settle().victims == victims


def test_a_gang_starts_on_the_other_nodes_or_by_its_queues_max_runtime():
    world = World(node("n1", 4), node("n2", 4), window(), *gang("g", 2, 4)).settle()
    assert "MaintenanceWindow w closes n1" in world.report("g-0").message
    assert world.add(queue("default", maxRuntime="15m")).settle().node("g-0")


@pytest.mark.parametrize(("seconds", "victims"), [(670, ["low"]), (671, [])])
def test_a_preemptor_must_end_in_time_after_its_victim_has_gone(seconds, victims):
    world = World(node("n1", 4), pod("low", 4, node="n1", grace=300), window())
    assert world.add(work("high", 4, seconds, priority=1)).settle().victims == victims


def test_a_pod_that_it_let_in_has_borrowed_from_nobody_else():
    world = World(node("n1", 4), window(10**7), work("liar", 4, 100, priority=9)).wait(200)
    assert world.add(work("low", 4, 100, SOON)).wait(3000).victims == []


def test_a_borrower_follows_a_window_that_is_put_off():
    world = World(node("n1"), window(), pod("p", 1, annotations=ACCEPTS_EVICTION)).wait(1)
    assert (world.add(window(5000)).wait(4968).victims, world.wait(1).victims) == ([], ["p"])


# Evicting


def test_without_evict_only_borrowers_that_overstay_are_evicted():
    world = World(node("n1", 4), pod("old", 1, node="n1"), window(), work("liar", 1, 100))
    assert (world.wait(969).victims, world.wait(2000).victims) == ([], ["liar"])


@restarts
def test_with_evict_each_pod_goes_a_grace_period_ahead_and_daemons_stay(restart):
    stay = [
        w.owned(pod("daemon", node="n1"), "apps/v1", "DaemonSet", "d"),
        w.owned(pod("static", node="n1"), "v1", "Node", "n1"),
        pod("elsewhere", node="n2"),
    ]
    go = pod("slow", node="n1", grace=300), pod("stranger", node="n1", scheduler="other")
    world = World(node("n1"), node("n2"), *stay, *go, window(evict=True)).settle()
    assert in_the_way(world) == dict.fromkeys(["slow", "stranger"], ("ToBeEvicted", 1000))
    assert (status(world).empty_at, status(world).nodes) == (START + 1000, 1)
    assert (world.wait(699).victims, settle(world, restart).wait(1).victims) == ([], ["slow"])
    assert (world.wait(269).victims, world.wait(500).victims) == (["slow"], ["slow", "stranger"])
    assert all(each.by_eviction_api and each.reason == "Maintenance" for each in world.evicted)


def test_a_pod_that_may_yet_finish_is_given_the_time():
    world = World(node("n1"), work("p", 1, 990, node="n1"), window(evict=True))
    assert (world.wait(989).victims, world.wait(1).victims) == ([], ["p"])


def test_a_pod_that_another_scheduler_binds_during_the_window_is_listed_and_left_alone():
    world = World(node("n1"), window(evict=True)).wait(1100)
    world.add(pod("firmware", node="n1", scheduler="other")).wait(100)
    assert (world.victims, in_the_way(world)) == ([], {"firmware": ("NoKnownEnd", NEVER)})
    assert not status(world).drained.status


@pytest.mark.parametrize(("minimum", "count"), [(3, 3), (2, 1)])
def test_a_gang_goes_whole_unless_it_can_spare_the_member(minimum, count):
    world = World(
        *(node(name, 4) for name in ("n1", "n2", "n3")), *gang("g", 3, 4, minimum=minimum)
    )
    assert len(world.settle().add(window(evict=True)).wait(1000).victims) == count


def test_a_budget_is_never_broken_and_the_status_names_it():
    world = World(node("n1"), guarded("p"), budget("b", allowed=0), window(evict=True)).wait(1100)
    assert (world.victims, in_the_way(world)) == ([], {"p": ("DisruptionBudget", NEVER)})
    assert status(world).empty_at == NEVER
    assert world.add(budget("b", allowed=1)).settle().victims == ["p"]


def test_pods_under_one_budget_begin_early_enough_to_go_one_at_a_time():
    pods = [guarded(name) for name in "abc"]
    world = World(node("n1"), *pods, budget("b", allowed=1), window(evict=True))
    while world.now < START + 1000:
        before = len(world.evicted)
        if len(world.wait(10).evicted) > before:
            assert len(world.evicted) == before + 1
            world.add(budget("b", allowed=0)).wait(30).remove(world.victims[-1]).wait(20)
            world.add(budget("b", allowed=1))
    assert (world.all(), status(world).drained.status) == ([], True)


def test_the_rounds_of_a_budget_span_windows_and_go_by_what_it_allows_when_healthy():
    healthy = budget("b", allowed=1)
    healthy["status"] |= {"expectedPods": 10, "desiredHealthy": 8}
    world = World(healthy)
    for name in ("n1", "n2", "n3"):
        world.add(node(name), pod(f"on-{name}", node=name, labels={"app": "b"}))
        world.add(window(name=name, on=name, evict=True))
    assert (world.wait(879).victims, len(world.wait(1).victims)) == ([], 1)


def test_another_schedulers_replacements_are_not_evicted_round_after_round():
    pods = (guarded(name, scheduler="other") for name in "abc")
    world = World(node("n1"), *pods, budget("b", allowed=1), window(evict=True)).wait(790)
    world.remove("a").add(guarded("a-again", scheduler="other"), budget("b", allowed=1))
    assert world.wait(170).victims == ["a", "b"]


def test_it_is_not_drained_while_a_binding_is_on_its_way():
    world = World(node("n1"), pod("p", 1))
    world.cycle()
    world.writes.clear()
    assert not status(world.add(window(0)).settle()).drained.status


def test_an_event_elsewhere_makes_it_look_at_no_node(monkeypatch):
    world = World(node("n1"), node("n2"), guarded("p"), budget("b", allowed=1), window(evict=True))
    world.settle()
    monkeypatch.setattr(maintenance, "drain", None)
    assert world.add(*gang("g", 2, 1), budget("b", allowed=2)).settle().node("g-0") == "n2"


def test_a_window_that_takes_several_cycles_to_go_through_comes_and_goes(monkeypatch):
    monkeypatch.setattr(maintenance, "_PODS_A_CYCLE", 1)
    world = World(*(each for n in "123" for each in (node(f"n{n}"), pod(f"p{n}", node=f"n{n}"))))
    assert status(world.add(window(on={}, evict=True)).settle()).remaining == 3
    assert world.remove("w", kind=MaintenanceWindow).wait(2000).victims == []


def test_a_refused_eviction_is_named_and_tried_again():
    world = World(node("n1"), pod("p", node="n1"), window(evict=True))
    world.refuses_deletion = lambda _: True
    assert in_the_way(world.wait(1000)) == {"p": ("EvictionRefused", NEVER)}
    world.refuses_deletion = lambda _: False
    assert world.wait(60).victims == ["p"]


def test_its_status_says_what_is_in_the_way_and_when_the_nodes_will_be_empty():
    pods = work("soon", 1, 100, node="n1"), work("late", 1, 1500, node="n1"), pod("web", node="n1")
    world = World(node("n1"), *pods, window()).settle()
    assert in_the_way(world) == {"web": ("NoKnownEnd", NEVER), "late": ("EndsLater", 1530)}
    assert (status(world).remaining, status(world).empty_at) == (2, NEVER)
    assert status(world.remove("web").settle()).empty_at == START + 1530


@pytest.mark.parametrize(
    ("manifest", "phase", "message"),
    [
        (window(duration="0s"), "Invalid", "It closes no node: its duration is zero."),
        (window(on={"bad key": "x"}), "Invalid", 'It closes no node: nodeSelector: "bad key" is'),
        (window(on="typo"), "Pending", "No node matches its nodeSelector."),
    ],
)
def test_a_window_that_closes_nothing_says_so(manifest, phase, message):
    world = World(node("n1"), manifest, pod("p", 1)).settle()
    assert (world.node("p"), status(world).phase) == ("n1", phase)
    assert status(world).drained.message.startswith(message)
    assert status(world).empty_at == NEVER


# Holds and Reservations that collide


def test_a_promise_is_revoked():
    world = (
        World(node("n1", 4), pod("old", 4, node="n1")).terminate("old").add(pod("p", 4)).settle()
    )
    assert world.report("p").reason == "Pipelined"
    assert world.add(window()).settle().report("p").reason == "Unschedulable"


@restarts
def test_a_hold_moves_to_another_node_or_to_the_end_of_the_window(restart):
    olds = work("a", 4, 100, node="n1"), work("b", 4, 1500, node="n2")
    world = World(node("n1", 4), node("n2", 4), *olds, work("big", 4, 3000, SOON)).wait(1)
    assert promise(world, "big") == ("n1", 100)
    assert promise(settle(world.add(window()), restart), "big") == ("n2", 1500)
    assert promise(world.add(window(name="x", on="n2", duration="1h")).settle(), "big") == (
        "n1",
        2000,
    )
    assert world.remove("a").wait(1999).node("big") == "n1"


@pytest.mark.parametrize(("seconds", "held"), [(None, False), (100, True)])
def test_a_distant_window_gives_no_hold_for_its_end_and_stops_none_before_it(seconds, held):
    world = World(node("n1", 4), work("old", 4, node="n1"), work("big", 4, seconds, SOON)).wait(1)
    assert bool(world.add(window(10**6)).wait(10).holds()) == held


def test_a_hold_takes_the_time_before_a_window_if_that_is_enough():
    olds = (
        work("a", 4, 100, node="n1"),
        *(work(f"x{n}", None, n, node="n1") for n in (900, 950, 990)),
    )
    world = World(node("n1", 4), *olds, window(), work("big", 4, 500, SOON)).wait(1)
    assert promise(world, "big") == ("n1", 100)


@pytest.mark.parametrize(
    ("start", "placed"), [(100, True), (950, False), (1950, False), (2000, True)]
)
def test_a_booking_is_made_only_outside_the_window(start, placed):
    world = World(node("n1"), window(), booking("r", 4, start, 100)).settle()
    assert world.status("r").placed == placed
    assert placed or "had a maintenance window" in refusal(world, "r")


@restarts
@pytest.mark.parametrize("manifest", [booking("r", 4, 1500), reservation("r", 4)])
def test_a_reservation_moves_or_says_that_it_cannot(manifest, restart):
    world = World(node("n1", 4), manifest).settle().add(window()).settle()
    assert (world.status("r").node, says(world, "NodeSchedulable")) == (
        "n1",
        (False, "Maintenance"),
    )
    assert in_the_way(world)["r"][0] == "CannotMove"
    settle(world, restart).add(node("n2", 4)).settle()
    assert (world.status("r").node, says(world, "NodeSchedulable")[0]) == ("n2", True)
    assert in_the_way(world) == {}


def test_an_owner_uses_a_reservation_that_ends_before_the_window_and_is_then_a_borrower():
    world = World(node("n1", 4), window(), reusable("r", 4, ttl="500s")).settle()
    assert world.add(owner("owner", 4)).settle().node("owner") == "n1"
    assert (world.wait(969).victims, world.wait(1).victims) == ([], ["owner"])


def test_an_owner_gets_no_other_room_of_that_node():
    world = World(
        node("n1", 4), window(), reusable("r", 1, ttl="500s", allocatePolicy="Restricted")
    )
    assert world.settle().add(owner("owner", 3)).settle().node("owner") == ""


def test_a_whole_set_leaves_a_rack():
    world = World(*(node(f"a{n}", 4, labels={"rack": "a"}) for n in range(2)))
    world.add(reservation_set("s", 2, 4, topology="rack")).settle()
    world.add(*(node(f"b{n}", 4, labels={"rack": "b"}) for n in range(2)), window(on={"rack": "a"}))
    assert sorted(each.status.node for each in world.settle().all(Reservation)) == ["b0", "b1"]


# Failing nodes

UNREACHABLE = {"taints": [{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]}


@pytest.mark.parametrize("backing", ["None", "Pod"])
@pytest.mark.parametrize("failure", [{"unschedulable": True}, UNREACHABLE])
def test_an_unused_reservation_leaves_a_node_that_takes_no_pods(failure, backing):
    world = World(node("n1", 4), reservation("r", 4, backing=backing)).settle()
    world.add(node("n1", 4, **failure), node("n2", 4), pod("rival", 4, priority=9)).settle()
    assert (world.status("r").node, world.status("r").phase) == ("n2", "Available")
    assert (world.node("rival"), len(world.notices("r", "Moved"))) == ("", 1)
    assert [each.node for each in world.all() if each.placeholder_for] == ["n2"] * (
        backing == "Pod"
    )


def test_it_keeps_its_room_through_a_cordon_if_there_is_no_other():
    world = World(node("n1", 4), reservation("r", 4), pod("rival", 4)).settle()
    world.change("n1", Node, cordoned=True).wait(100)
    assert says(world, "NodeSchedulable") == (False, "NodeUnschedulable")
    world.change("n1", Node, cordoned=False).settle()
    assert (world.status("r").node, world.node("rival")) == ("n1", "")


def test_one_with_a_consumer_stays_until_that_has_gone():
    world = World(node("n1", 4), reusable("r", 4), owner("owner", 2)).settle()
    world.add(node("n2", 4)).change("n1", Node, cordoned=True).settle()
    assert world.status("r").node == "n1"
    assert world.remove("owner").settle().status("r").node == "n2"


@pytest.mark.parametrize(
    ("spec", "result"), [({}, ("Failed", "n1")), ({"onNodeLoss": "Replace"}, ("Available", "n2"))]
)
def test_what_becomes_of_it_when_its_node_is_deleted(spec, result):
    world = World(node("n1", 4), reservation("r", 4, **spec)).settle()
    world.add(node("n2", 4)).remove("n1", kind=Node).settle()
    assert (world.status("r").phase, world.status("r").node) == result
    assert world.notices("r", "NodeLost") == (["Node n1 is gone."] if spec else [])
