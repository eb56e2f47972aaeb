"""The planner's search: it finds what fits, does the least harm, and says when it ran out."""

import cProfile
import pstats

import pytest

from berth.model.objects import Node
from berth.scheduler.planning import planner
from berth.scheduler.state import gang_state
from tests import placing
from tests.fabric import (
    PREFERRED,
    REQUIRED,
    berth,
    blocks,
    bound,
    filling,
    finish_evictions,
    racks,
    racks_used,
    ranked,
    topology,
)
from tests.groups import budget
from tests.objects import HOSTNAME, ZONE, gang, node, pod, queue, reservation
from tests.reserving import reusable
from tests.world import World

APP = {"app": "g"}


def mixed(*sizes, **options):
    return [
        gang("g", 1, cpu, minimum=len(sizes), first=n, **options)[0] for n, cpu in enumerate(sizes)
    ]


@pytest.mark.parametrize("guarded", [{"labels": {"app": "kept"}}, {"priority": 900}])
@pytest.mark.parametrize("size", [2, 150])
@pytest.mark.parametrize("scope", ["gang", "subgroup"])
def test_harm_is_compared_across_domains(guarded, size, scope):
    dear, cheap = racks(a=size, c=size), racks(b=size + 1)
    wish = berth(**{f"{scope}_topology_required": "rack"})
    world = World(
        *dear, *cheap, budget("kept", allowed=0), *filling(dear, **guarded), *filling(cheap)
    )
    world.add(*gang("g", size, 4, priority=1000, annotations=wish)).settle()
    assert (len(world.victims), {name[3] for name in world.victims}) == (size, {"b"})


def test_of_domains_with_equal_harm_the_one_with_fewer_victims_is_taken():
    small = [pod(f"small-{n}", 1, node=f"a{n % 2}") for n in range(8)]
    world = World(*racks(a=2, b=2), *small, *filling(["b0", "b1"]))
    world.add(*gang("g", 2, 4, priority=5, annotations=REQUIRED)).settle()
    assert sorted(world.victims) == ["on-b0", "on-b1"]


def test_a_budget_that_allows_one_eviction_is_not_taken_for_two():
    world = World(*racks(a=2, b=2), budget("kept", allowed=1), *filling(["b0", "b1"], priority=3))
    world.add(*filling(["a0", "a1"], labels={"app": "kept"}))
    world.add(*gang("g", 2, 4, priority=5, annotations=REQUIRED)).settle()
    assert sorted(world.victims) == ["on-b0", "on-b1"]


@pytest.mark.parametrize("size", [4, 150])
@pytest.mark.parametrize("dearer", ["small pods", "gangs"])
def test_the_cheapest_of_many_domains_is_found_though_it_is_not_the_first(dearer, size):
    world = World(*racks(z=size), *filling(racks(z=size)))
    for name in (
        e["metadata"]["name"] for e in racks(**dict.fromkeys("abcdefghij"[: 2 + 32 // size], size))
    ):
        world.add(node(name, labels={"rack": name[0]}))
        if dearer == "gangs":
            world.add(
                *gang(
                    f"of-{name[1:]}",
                    1,
                    4,
                    minimum=2,
                    first=ord(name[0]),
                    node=name,
                    annotations=berth(gang_min=2 + 32 // size),
                )
            )
        else:
            world.add(*(pod(f"{name}-{n}", 2, node=name) for n in range(2)))
    world.objects = dict(reversed(world.objects.items()))
    world.restart().add(*gang("g", size, 4, priority=5, annotations=REQUIRED)).settle()
    assert {name[:4] for name in world.victims} == {"on-z"}


@pytest.mark.parametrize("size", [2, 200])
def test_a_preference_never_costs_an_eviction(size):
    full = racks(a=size)
    world = World(*full, *racks(b=1), *filling(full))
    world.add(*gang("g", size, 4, priority=5, annotations=PREFERRED)).settle()
    assert len(world.victims) == size - 1


def test_a_preference_decides_between_evictions_that_cost_the_same():
    world = World(*racks(a=2, b=2, c=2), *filling(["a0", "a1", "b0", "c0", "c1"]))
    world.add(*gang("g", 2, 4, priority=5, annotations=PREFERRED)).settle()
    assert world.victims == ["on-b0"]


def test_a_gang_too_large_for_the_rack_that_it_prefers_takes_the_fewest():
    nodes = sorted(racks(a=2, b=2, c=2, d=2), key=lambda each: each["metadata"]["name"][::-1])
    assert len(racks_used(World(*nodes, *gang("g", 4, 4, annotations=PREFERRED)).settle())) == 2


@pytest.mark.parametrize(
    ("layout", "size", "used"),
    [
        ({"x": (3, 1), "y": (2, 2), "z": (3,)}, 4, {"x0", "x1"}),
        ({"x": (3,), "y": (2, 2), "z": (3,)}, 4, {"y0", "y1"}),
        ({"x": (3,), "y": (1, 1, 1, 1), "z": (3,)}, 4, {"x0", "z0"}),
        ({"w": (2,), "x": (2,), "y": (2, 2), "z": (2,)}, 6, {"w0", "y0", "y1"}),
    ],
)
def test_the_fewest_racks_go_first_and_then_the_fewest_blocks(layout, size, used):
    world = World(topology("block", "rack"), *blocks(**layout))
    assert racks_used(world.add(*gang("g", size, 4, annotations=PREFERRED)).settle()) == used


@pytest.mark.parametrize("copies", [1, 40])
@pytest.mark.parametrize("wish", [{}, PREFERRED, REQUIRED])
def test_a_tight_packing_is_found(copies, wish):
    nodes = [
        node(f"n{cpu}-{n}", cpu, labels={"rack": "a"}) for cpu in (8, 6) for n in range(copies)
    ]
    world = World(*nodes, *mixed(*[6, 4, 4] * copies, annotations=wish)).settle()
    assert len(bound(world)) == 3 * copies


def test_a_tight_packing_is_looked_for_before_a_preference_is_given_up():
    nodes = [node(f"a{cpu}", cpu, labels={"rack": "a"}) for cpu in (8, 6)]
    world = World(*nodes, *racks(8, b=1, c=1), *mixed(6, 4, 4, annotations=PREFERRED)).settle()
    assert racks_used(world) == {"a"}


@pytest.mark.parametrize("size", [2, 40])
def test_a_member_gets_the_node_that_its_volume_ties_it_to(size):
    world = World(*(node(f"n{n}", 4) for n in range(size)))
    for n in range(size):
        place = {"node": "n0"} if n == size - 1 else {}
        world.add(*placing.bound_claim(f"data-{n}", **place))
        world.add(*gang("g", 1, 4, minimum=size, first=n, claims=[f"data-{n}"]))
    assert bound(world.settle())[f"g-{size - 1}"] == "n0"


@pytest.mark.parametrize("busy", [False, True])
@pytest.mark.parametrize("others", [0, 100])
def test_members_with_affinity_to_each_other_find_the_rack_that_holds_them_all(busy, others):
    large = [node(f"a{n}-0", 16, labels={"rack": f"a{n}"}) for n in range(1 + others)]
    world = World(*large, *racks(8, b=3), *(filling(large, 8) if busy else ()))
    affinity = placing.beside(placing.term("g", "rack"))
    world.add(*gang("g", 3, 8, priority=5, labels=APP, affinity=affinity)).settle()
    assert (racks_used(world), world.victims) == ({"b"}, [])


def test_a_chain_of_affinities_is_placed_from_its_end():
    links = [{"labels": {"app": f"m{n}"}, "first": n} for n in range(4)]
    for n in range(3):
        links[n]["affinity"] = placing.beside(placing.term(f"m{n + 1}", HOSTNAME))
    members = [gang("g", 1, 1, minimum=4, **each)[0] for each in links]
    assert set(bound(World(node("n1", 3), node("n2", 4), *members).settle()).values()) == {"n2"}


def test_a_gang_evicts_a_pod_elsewhere_in_the_rack_that_it_must_keep_away_from():
    world = World(node("a0", 1, labels={"rack": "a"}), node("a1", 4, labels={"rack": "a"}))
    world.add(pod("noisy", 1, node="a0", labels={"app": "noisy"}))
    world.add(*gang("g", 2, 2, priority=5, affinity=placing.apart(placing.term("noisy", "rack"))))
    assert world.settle().victims == ["noisy"]
    assert len(bound(finish_evictions(world))) == 2


@pytest.mark.parametrize("full", [False, True])
def test_no_cap_on_domains_hides_the_gangs_own_reservation(full):
    nodes = racks(**{f"r{n:02}x": 2 for n in range(40)})
    world = World(
        *nodes, *filling(e for e in nodes if full and e["metadata"]["labels"]["rack"] != "r19x")
    )
    model = pod("r", 4, nodeSelector={"rack": "r19x"})
    world.add(
        *(
            reservation(f"r{n}", model=model, owners=reservation("r")["spec"]["owners"])
            for n in "01"
        )
    )
    world.settle().add(*gang("g", 2, 4, annotations=REQUIRED, labels={"owner": "r"})).settle()
    assert racks_used(world) == {"r19x"}


def test_no_cap_on_domains_hides_a_fit_from_a_rule_that_the_count_cannot_see():
    nodes = [
        node(f"r{rack}-{n}", 4, zone=f"z{n * (rack == 50)}", labels={"rack": f"r{rack}"})
        for rack in range(100)
        for n in range(2)
    ]
    apart = placing.apart(placing.term("g", ZONE))
    world = World(*nodes, *gang("g", 2, 4, annotations=REQUIRED, labels=APP, affinity=apart))
    assert racks_used(world.settle()) == {"r50-"}


def test_a_gang_fills_its_reservation_and_takes_the_rest_from_free_room():
    world = World(*racks(a=3, b=3), reusable("r", model=pod("r", 4, nodeSelector={"rack": "b"})))
    world.settle().add(*gang("g", 3, 4, annotations=REQUIRED, labels={"owner": "r"})).settle()
    assert racks_used(world) == {"b"}


@pytest.mark.parametrize("timing", [{}, {"activeDeadlineSeconds": 3000}])
def test_a_gang_never_awaits_itself(timing):
    nodes = [node(f"n{n}", 4) for n in range(3)]
    world = World(*nodes, *gang("g", 2, 4, restartPolicy="Never", **timing)).settle()
    free = ({"n0", "n1", "n2"} - set(bound(world).values())).pop()
    world.add(pod("other", 4, node=free, activeDeadlineSeconds=9000, restartPolicy="Never"))
    world.change(world.node("g-1"), Node, cordoned=True).remove("g-1")
    world.add(*gang("g", 1, 4, minimum=2, first=2, restartPolicy="Never", **timing))
    assert world.wait(400).report("g-2").node == free
    assert world.restart().wait(10).report("g-2").node == free


def calls(act):
    profile = cProfile.Profile()
    profile.runcall(act)
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize("wish", [{}, REQUIRED])
def test_a_pod_that_ends_costs_one_count_for_a_gang_that_is_still_short(wish, monkeypatch):
    nodes = racks(8, a=62)
    world = World(*nodes, *filling(nodes[:3], 1), *gang("g", 63, 6, annotations=wish)).settle()
    monkeypatch.setattr(planner, "plan", lambda *_: pytest.fail("it was planned again"))
    world.remove("on-a0").catch_up()
    assert calls(world.cycle) < 63 * 30
    monkeypatch.undo()
    assert len(bound(world.add(node("late", 8, labels={"rack": "a"})).settle())) == 63


@pytest.mark.parametrize(
    ("wish", "cost"), [(REQUIRED, 1), (berth(segment_size=2, segment_topology_required="rack"), 0)]
)
def test_a_pod_that_ends_costs_at_most_one_attempt_for_all_elastic_members_that_are_alike(
    wish, cost, monkeypatch
):
    world = World(
        *racks(a=2, b=1), *filling(["b0"]), *ranked("g", 40, 4, minimum=2, annotations=wish)
    ).settle()
    attempts, plan = [], planner.plan
    monkeypatch.setattr(planner, "plan", lambda *each: attempts.append(1) or plan(*each))
    assert (len(bound(world.remove("on-b0").settle())), len(attempts)) == (2, cost)


def test_a_pod_that_ends_costs_one_attempt_for_a_gang_that_is_pipelined(monkeypatch):
    nodes = racks(8, a=21)
    world = World(*nodes, *filling(nodes[:1], 8), pod("small", 1, node="a1"), *gang("g", 21, 6))
    world.terminate("on-a0").settle()
    attempts, plan = [], planner.plan
    monkeypatch.setattr(planner, "plan", lambda *each: attempts.append(1) or plan(*each))
    world.add(node("spare", 7), pod("brief", 7, node="spare")).settle().remove("brief").settle()
    assert len(attempts) <= 2
    assert len(bound(world)) == 21


@pytest.mark.parametrize(
    "scene",
    [
        [*(node(f"n{n}", 8) for n in range(20)), *mixed(*[5] * 15, *[4] * 11)],
        [*(node(f"n{n}", 8) for n in range(40)), *mixed(*[7] * 40, 2)],
        [
            *(node(f"n{n}", 8, zone=f"z{n % 3}") for n in range(90)),
            *gang("g", 4, 1, labels=APP, affinity=placing.apart(placing.term("g", ZONE))),
        ],
        [
            *(node(f"n{n}", 8) for n in range(30)),
            *gang("g", 31, 1, labels=APP, affinity=placing.apart(placing.term("g"))),
        ],
        [
            *racks(**{f"r{n}x": 2 for n in range(30)}),
            *gang("g", 31, 1, labels=APP, affinity=placing.apart(placing.term("g", "rack"))),
        ],
    ],
    ids=["packing", "launcher", "zones", "hosts", "racks"],
)
def test_common_gangs_that_cannot_fit_are_known_not_to(scene):
    report = World(*scene).settle().report("g-0")
    assert (report.reason, "ran out" in report.message) == ("Unschedulable", False)


def test_a_gang_over_its_queues_limit_is_not_searched_for():
    world = World(*(node(f"n{n}", 8 + n) for n in range(12)), queue("q", limit={"cpu": 20}))
    world.add(*mixed(*range(1, 9), labels={"berth.dev/queue": "q"})).settle()
    assert (world.report("g-0").reason, world.scheduler.context.gangs.searches) == (
        "QueueLimitReached",
        {},
    )


HARD = (
    [node("n0", 13), node("n1", 17), node("n2", 19), node("n3", 23)],
    (11, 10, 9, 9, 8, 7, 7, 6, 5),
)


def test_a_search_that_runs_out_says_so_evicts_nobody_and_is_tried_again(monkeypatch):
    monkeypatch.setattr(gang_state, "_STEPS", (0, 0, 4000))
    monkeypatch.setattr("berth.scheduler.planning.search._BACKTRACKS_A_DOMAIN", 0)
    world = World(
        *HARD[0], node("n4", 30), *filling(["n4"], 30), *mixed(*HARD[1], priority=5)
    ).settle()
    reason, message, _ = world.report("g-0")
    assert (reason, "ran out of steps" in message, "no room" in message) == (
        "WaitingForGang",
        True,
        False,
    )
    assert (len(bound(world.wait(5))), world.victims) == (9, [])
    assert world.scheduler.context.gangs.searches == {}


def test_after_the_longest_search_a_gang_may_evict_and_asks_for_nodes(monkeypatch):
    monkeypatch.setattr(gang_state, "_STEPS", (0, 0, 0))
    monkeypatch.setattr("berth.scheduler.planning.search._BACKTRACKS_A_DOMAIN", 0)
    world = World(*HARD[0], *mixed(*HARD[1], priority=5)).wait(5)
    assert (world.report("g-0").reason, "ran out" in world.report("g-0").message) == (
        "Unschedulable",
        True,
    )
    assert world.add(node("n4", 30), *filling(["n4"], 30)).settle().victims == ["on-n4"]
