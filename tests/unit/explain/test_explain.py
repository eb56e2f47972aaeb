"""What `explain`, `nodes`, `holds` and `queues` find, on a ledger built afresh as theirs is."""

import pytest

from berth.explain import cluster
from berth.explain.cluster import HoldCause, PodActivity, ResourceBreakdown
from berth.explain.dry_run import DryRunScheduler
from berth.explain.misses import NearMiss
from berth.explain.tasks import Explainer, GangProgress, Limit, Verdict, recorded
from berth.ledger.ledger import Ledger
from berth.model.flavors import ALL_NODES
from berth.model.reservations import Reservation
from berth.model.times import NEVER, timestamp
from tests.objects import (
    claim,
    gang,
    node,
    operating_pod,
    pod,
    queue,
    reservation,
    storage_class,
    taint,
)
from tests.world import START, World

STARVES = {"berth.dev/hold-after": "1s"}


def listed(world):
    ledger = Ledger(world.settings, world.now)
    for value in world.objects.values():
        ledger.put(value)
    return ledger


def explained(world, name):
    return Explainer(DryRunScheduler(listed(world))).explain(world.get(name))


def surveyed(world):
    ledger = listed(world)
    cluster.recover_holds(ledger)
    return ledger


def test_it_counts_what_blocks_a_pod_and_ranks_the_nearest_misses():
    world = World(
        *(node(name, 8) for name in ("far", "near")),
        node("small", 5),
        node("tainted", 8, taints=[taint("gpu")]),
        *(pod("a", 7, node="far"), pod("b", "3500m", node="near"), pod("big", 6)),
    ).settle()
    found = explained(world, "big")
    assert (found.reason, found.message) == world.report("big")[:2]
    assert (found.nodes, found.blockers[0]) == (4, ("Insufficient cpu", 3))
    assert [("taint" in reason, count) for reason, count in found.blockers[1:]] == [(True, 1)]
    assert [each[:2] for each in found.misses] == [("near", {"cpu": 1500}), ("far", {"cpu": 5000})]
    assert [(e.pod.name, e.until) for e in found.misses[0].occupants] == [("b", NEVER)]


def test_a_pod_too_large_for_every_node_is_told_by_how_much():
    found = explained(World(node("a", 4), node("b", 6), pod("big", 7)), "big")
    assert found.misses[0] == NearMiss("b", {"cpu": 1000})


def test_only_holds_without_which_it_would_fit_are_in_the_way():
    world = World(node("a", 4), node("b", 4), pod("busy", 3, node="b"), reservation("r", 3))
    world.settle().add(reservation("harmless", model=pod("x", 1, node="b"))).settle()
    found = explained(world.add(pod("late", 2)), "late")
    assert [(each.holder.name, each.node) for each in found.in_the_way] == [("r", "a")]


def test_it_names_the_ancestor_whose_limit_is_in_the_way():
    team = {"berth.dev/queue": "team"}
    world = World(node("a", 16), queue("org", limit={"cpu": "5"}), queue("team", parent="org"))
    world.add(pod("first", 4, labels=team), pod("second", 2, labels=team)).settle()
    assert explained(world, "second").limit == Limit("org", "cpu", 5000, 4000, 2000, ALL_NODES)


def test_a_gang_is_told_how_many_fit_and_what_stops_the_next():
    found = explained(World(node("a", 5), *gang("g", 3, 2)), "g-0")
    assert found.gang == GangProgress("default/g", 3, 0, 3, fitting=2)
    assert found.misses == (NearMiss("a", {"cpu": 1000}),)


def test_a_pipelined_pod_awaits_those_that_are_leaving():
    world = World(node("a", 4), pod("old", 3, node="a", grace=90), pod("stays", 1, node="a"))
    found = explained(world.terminate("old").add(pod("new", 3)).settle(), "new")
    assert (found.verdict, found.node, found.start) == (Verdict.PIPELINED, "a", START + 90)
    assert [(each.pod.name, each.activity) for each in found.awaits] == [
        ("old", PodActivity.TERMINATING)
    ]


def test_it_foresees_a_preemption():
    world = World(node("a", 4), pod("low", 4, node="a"), pod("high", 4, priority=9))
    (awaited,) = explained(world, "high").awaits
    assert (awaited.pod.name, awaited.activity) == ("low", PodActivity.TO_BE_EVICTED)


@pytest.mark.parametrize(("deadline", "start"), [(600, START + 600), (None, NEVER)])
def test_a_starved_pod_has_an_expected_start_or_an_unknown_one(deadline, start):
    job = pod("job", 4, node="a", restartPolicy="Never", activeDeadlineSeconds=deadline)
    world = World(node("a", 4), job, pod("big", 4, annotations=STARVES)).wait(5)
    found, (held,) = explained(world, "big"), cluster.holds(surveyed(world))
    assert (found.verdict, found.start) == (Verdict.PIPELINED, start)
    assert (held.why, held.start) == (HoldCause.STARVATION, start)
    assert [(each.pod.name, each.until) for each in found.awaits] == [("job", start)]


def test_the_rehearsal_places_pods_where_the_scheduler_then_does():
    world = World(node("a", 4), node("b", 7), reservation("r", 2)).settle()
    world.add(*gang("g", 4, 1, minimum=2), pod("own", 2, labels={"owner": "r"}))
    world.add(*(pod(f"p{size}", size) for size in (3, 2, 4)))
    explainer = Explainer(DryRunScheduler(listed(world)))
    foreseen = {each.name: explainer.explain(each) for each in world.all()}
    world.settle()
    assert {name: each.node for name, each in foreseen.items()} == {
        each.name: each.node for each in world.all()
    }
    assert {each.verdict for each in foreseen.values()} == {Verdict.FITS, Verdict.WAITING}
    assert foreseen["own"].source.name == "r"


@pytest.mark.parametrize(
    ("manifest", "verdict", "words"),
    [
        (pod("p", 1, node="a"), Verdict.PLACED, "bound to a"),
        (pod("p", 1, scheduler="other"), Verdict.OTHER_SCHEDULER, "schedulerName is other"),
        (pod("p", 1, schedulingGates=[{"name": "x"}]), Verdict.WAITING, "schedulingGates"),
        (pod("p", 1, claims=["lost"]), Verdict.WAITING, '"lost" not found'),
        (pod("p", 1, labels={"berth.dev/queue": "q"}), Verdict.WAITING, "q does not exist"),
        (gang("p", 1, 1, minimum=2)[0], Verdict.WAITING, "needs 2 members"),
    ],
)
def test_a_pod_that_lacks_no_room_gets_no_evidence_about_room(manifest, verdict, words):
    found = explained(World(node("a"), manifest), manifest["metadata"]["name"])
    assert (found.verdict, found.blockers, found.misses) == (verdict, (), ())
    assert words in found.message


def test_a_reservation_is_explained_like_a_pod():
    world = World(node("a", 4), reservation("r", 5)).settle()
    ledger = listed(world)
    found = Explainer(DryRunScheduler(ledger)).explain(ledger.task(world.get("r", Reservation).uid))
    assert found.misses == (NearMiss("a", {"cpu": 1000}),)


def test_the_recorded_reason_needs_no_cluster():
    world = World(node("a", 1), pod("big", 2)).settle()
    found = recorded(world.get("big"))
    assert (found.reason, found.message, found.nodes) == (*world.report("big")[:2], None)


def test_a_nodes_room_is_split_into_parts_that_add_up():
    world = World(node("a", 16), pod("x", 3, node="a"), pod("y", 2, node="a"), reservation("r", 4))
    (room,) = cluster.nodes(surveyed(world.settle().terminate("y")))
    assert room.resources["cpu"] == ResourceBreakdown(16000, 3000, 2000, 4000, 7000)


def test_every_kind_of_hold_is_listed_as_the_scheduler_has_it():
    world = World(node("a", 10), storage_class("slow"), claim("data", "slow"))
    world.add(pod("old", 4, node="a"), operating_pod("warm", 1, owner="w", node="a"))
    world.add(reservation("now", 1, ttl="1h"), pod("disk", 1, claims=["data"]))
    world.add(reservation("later", 1, startsAt=timestamp(START + 7200))).settle()
    world.terminate("old").add(pod("new", 5)).settle()
    found = {each.holder.name: each for each in cluster.holds(surveyed(world))}
    assert {(each.kind, name) for name, each in found.items()} == {
        (kind, name) for kind, names in world.holds().items() for name in names
    }
    assert {name: each.why for name, each in found.items()} == {
        **{"now": HoldCause.RESERVED, "later": HoldCause.BOOKED, "warm": HoldCause.OPERATING},
        **{"disk": HoldCause.VOLUMES, "new": HoldCause.RELEASE},
    }
    assert (found["now"].expires, found["later"].start) == (START + 3600, START + 7200)


def test_queues_come_in_the_order_of_their_tree_with_their_shares():
    world = World(node("a", 8), queue("z"), queue("b", parent="z"), queue("m", weight=3))
    world.add(*(pod(name, 8, labels={"berth.dev/queue": name}) for name in ("b", "m")))
    shares = [(each.path, each.status.share.get("cpu")) for each in cluster.tree(surveyed(world))]
    assert shares == [(("default",), None), (("m",), 6000), (("z",), 2000), (("z", "b"), 2000)]
