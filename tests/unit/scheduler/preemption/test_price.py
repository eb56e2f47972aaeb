"""Evictions that are worth their price: lost work, surplus, and minimum run times."""

import random

import pytest

from berth.explain import cluster
from berth.model.times import timestamp
from berth.scheduler.preemption.selection import ResourceOnlyDryRun
from tests import fabric
from tests.objects import node, queue
from tests.teams import checkpointed, churn, gang, gpus, held, nodes, pods
from tests.world import START, World

HOUR = 3600


def aged(*stages, **config):
    """Each stage is some manifests, and then the seconds that pass."""
    world = World(queue("a"), **config)
    for manifests, seconds in stages:
        world.add(*manifests).wait(seconds)
    return world


def urgent(gpu, queue="a", first=90, count=1):
    return pods(queue, count, gpu, first=first, priority=1)


def test_many_fresh_pods_go_before_one_that_has_run_long():
    world = aged(
        ([*nodes("h100", 2), *pods("a", 1, 8, node="h100-0")], HOUR), (pods("a", 8, first=1), 60)
    )
    assert len(world.add(*urgent(8)).settle().victims) == 8


@pytest.mark.parametrize("count", [2, 100])
def test_the_order_fewest_pods_takes_the_one_that_has_run_long(count):
    small = [p for n in range(1, count) for p in pods("a", 8, first=8 * n, node=f"h100-{n}")]
    world = aged(
        ([*nodes("h100", count), *pods("a", 1, 8, node="h100-0")], HOUR),
        (small, 60),
        preemption={"victimOrder": "fewest-pods"},
    )
    assert world.add(*urgent(8, first=900)).settle().victims == ["a-0"]


def test_a_small_old_pod_goes_before_a_large_one_that_has_done_more():
    world = aged(([*nodes("h100", 1), *pods("a", 1, 1)], 200), (pods("a", 1, 7, first=1), 100))
    assert world.add(*urgent(1)).settle().victims == ["a-0"]


def test_one_larger_victim_goes_if_two_smaller_would_lose_more_together():
    world = aged(([*nodes("h100", 1, 4), *pods("a", 2, 1)], 100), (pods("a", 1, 2, first=2), 200))
    assert world.add(*urgent(2)).settle().victims == ["a-2"]


@pytest.mark.parametrize("seed", range(40))
def test_passing_over_victims_that_are_no_larger_changes_no_choice(seed, monkeypatch):
    def victims():
        chance = random.Random(seed)
        sizes = [chance.choice([1, 1, 2, 3]) for _ in range(8)]
        stages = [(pods("a", 1, n, first=i), chance.randint(1, 40)) for i, n in enumerate(sizes)]
        world = aged((nodes("h100", 1, sum(sizes)), 0), *stages).wait(200)
        return sorted(world.add(*urgent(chance.randint(2, 5))).settle().victims)

    chosen = victims()
    monkeypatch.setattr(ResourceOnlyDryRun, "may_free_more", lambda *_: True)
    assert chosen == victims() != []


@pytest.mark.parametrize("size", [1, 8])
@pytest.mark.parametrize("place", [0, 57, 99])
def test_the_freshest_is_found_among_many_nodes(size, place):
    each = 8 // size
    old = [p for n in range(100) for p in pods("a", each, size, first=n * each, node=f"h100-{n}")]
    fresh = old.pop(place * each)
    world = aged(([*nodes("h100", 100), *old], HOUR), ([fresh], 60))
    assert world.add(*urgent(size, first=900)).settle().victims == [fresh["metadata"]["name"]]


def test_a_fresh_gang_is_found_among_many_old_lone_pods():
    world = aged(([*nodes("h100", 42), *pods("a", 40, 8)], HOUR), (gang("a", "g", 2, 8), 60))
    assert sorted(world.add(*urgent(8)).settle().victims) == ["g-0", "g-1"]


def test_a_gang_takes_the_rack_that_loses_least():
    racks = [node(f"{r}{n}", 64, gpu=8, labels={"rack": r}) for r in "abc" for n in range(2)]
    on = {
        e["metadata"]["name"]: pods("a", 1, 8, first=n, node=e["metadata"]["name"])[0]
        for n, e in enumerate(racks)
    }
    fresh = [on.pop("b0"), on.pop("b1")]
    world = aged(([*racks, *on.values()], HOUR), (fresh, 60))
    world.add(*gang("a", "g", 2, 8, priority=1, annotations=fabric.REQUIRED)).settle()
    assert sorted(world.victims) == ["a-2", "a-3"]


@pytest.mark.parametrize(
    ("claimed", "victim"),
    [(START + HOUR + 50, "a-0"), (START + 9 * HOUR, "a-0"), (START + 60, "a-1")],
    ids=["just now", "in the future", "long ago"],
)
def test_work_counts_from_a_checkpoint(claimed, victim):
    first = pods("a", 1, 8, **checkpointed(claimed))
    world = aged(([*nodes("h100", 2), *first], HOUR), (pods("a", 1, 8, first=1), 60))
    assert world.add(*urgent(8)).settle().victims == [victim]


@pytest.mark.parametrize("text", ["1999-01-01T00:00:00Z", "0001-01-01T00:00:00Z", "yesterday", ""])
def test_a_checkpoint_from_before_the_start_gains_nothing(text):
    liar = pods("a", 1, 8, first=1, annotations={"berth.dev/checkpointed-at": text})
    world = aged(([*nodes("h100", 2), *pods("a", 1, 8)], HOUR), (liar, 60))
    assert world.add(*urgent(8)).settle().victims == ["a-1"]
    assert bool(world.notices("a-1", "InvalidAnnotation")) != text.endswith("Z")


def test_priority_counts_before_lost_work():
    world = aged(
        ([*nodes("h100", 2), *pods("a", 1, 8, priority=-1)], HOUR), (pods("a", 1, 8, first=1), 1)
    )
    assert world.add(*urgent(8)).settle().victims == ["a-0"]


@pytest.mark.parametrize("claimant", ["a", "b"])
def test_priority_counts_before_being_elastic(claimant):
    work = [*gang("a", "web", 4, 1, minimum=1, priority=5), *pods("a", 4)]
    world = World(*nodes("h100", 1), queue("a"), queue("b", deserved=gpus(2)), *work).settle()
    churn(world.add(*pods(claimant, 2, first=90, priority=9)))
    assert [name[:2] for name in world.victims] == ["a-", "a-"]


@pytest.mark.parametrize(("deserved", "victims"), [({}, 0), (gpus(1), 32)])
def test_a_small_pod_kills_a_large_gang_only_for_what_its_queue_deserves(deserved, victims):
    queues = [queue("a"), queue("b", deserved=deserved)]
    world = World(*nodes("h100", 32), *queues, *gang("a", "g", 32, 8)).settle()
    assert len(world.add(*pods("b", 1)).wait(10).victims) == victims


@pytest.mark.parametrize(("size", "victims"), [(2, 2), (4, 1), (8, 0)])
def test_surplus_is_reclaimed_only_if_that_evens_things_out(size, victims):
    world = World(*nodes("h100", 1), queue("a"), queue("b"), *pods("a", 8 // size, size)).settle()
    assert len(churn(world.add(*pods("b", 8))).victims) == victims


# minRuntime


def protected(*tree, work=None, size=1):
    world = World(*nodes("h100", size), *tree, *(work or pods("a", 1, 8)))
    return world.wait(100)


def starts_at(world, name):
    return world.report(name).message.partition("Expected start: ")[2][:20]


OWNER = queue("b", deserved=gpus(8))


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("waiter", [urgent(8), pods("b", 1, 8, first=90), gang("b", "w", 2, 4)])
def test_the_waiter_gets_a_hold_and_an_expected_start_and_wakes_by_itself(waiter, restart):
    world, name = protected(queue("a", minRuntime="10m"), OWNER), waiter[0]["metadata"]["name"]
    world.add(*waiter).settle()
    if restart:
        world.wait(50).restart().settle()
    assert (world.report(name).reason, starts_at(world, name)) == (
        "Pipelined",
        timestamp(START + 600),
    )
    assert "the minRuntime of queue a" in world.report(name).message
    assert {each.why for each in cluster.holds(world.ledger)} == {"min-runtime"}
    assert world.wait(START + 599 - world.now).victims == []
    assert world.wait(1).victims == ["a-0"]
    assert world.remove("a-0").settle().node(name) == "h100-0"


def test_the_victims_queue_cannot_put_the_start_off_with_new_pods():
    world = protected(queue("a", minRuntime="10m"), OWNER, work=pods("a", 1, 4))
    world.add(*pods("b", 1, 8)).settle().add(*pods("a", 1, 4, first=1, priority=9)).wait(400)
    assert not world.node("a-1")
    assert bool(churn(world.wait(95)).node("b-0"))


def test_a_short_job_borrows_the_idle_part_meanwhile():
    world = protected(queue("a", minRuntime="10m"), OWNER, work=pods("a", 1, 4))
    short = pods("a", 1, 4, first=1, activeDeadlineSeconds=60, restartPolicy="Never")
    assert world.add(*pods("b", 1, 8)).settle().add(*short).settle().node("a-1") == "h100-0"


def test_a_victim_that_is_past_it_is_taken_at_once_though_it_loses_more():
    world = protected(queue("a", minRuntime="1m"), size=2).add(*pods("a", 1, 8, first=1)).settle()
    assert world.add(*urgent(8)).settle().victims == ["a-0"]


def test_each_waiter_evicts_its_own_victim_when_that_is_due():
    world = World(*nodes("h100", 1, 2), queue("a", minRuntime="10m"), *pods("a", 1)).wait(100)
    world.add(*pods("a", 1, first=1)).wait(100).add(*urgent(1, count=2)).settle()
    assert [starts_at(world, f"a-{n}") for n in (90, 91)] == [
        timestamp(START + n) for n in (600, 700)
    ]
    assert world.wait(400).victims == ["a-0"]
    assert world.remove("a-0").wait(100).victims == ["a-0", "a-1"]


@pytest.mark.parametrize("waiters", [gang("a", "w", 2, 2, priority=1), urgent(4, count=2)])
def test_a_hold_keeps_to_its_victims_among_equals(waiters):
    world = protected(queue("a", minRuntime="10m"), work=pods("a", 4, 4), size=2)
    world.add(*waiters).wait(5).decided.clear()
    assert (world.restart().wait(100).decided, len(world.holds()["pipelined"])) == ([], 2)


def test_a_waiter_that_gains_the_right_to_evict_gets_its_hold():
    world = protected(queue("a", minRuntime="10m", reclaimable=False), OWNER)
    assert world.add(*pods("b", 1, 8)).wait(5).holds() == {}
    assert starts_at(world.add(queue("a", minRuntime="10m")).settle(), "b-0") == timestamp(
        START + 600
    )


def test_the_hold_ends_when_room_comes_free_or_the_protection_is_lifted():
    world = protected(queue("a", minRuntime="1h")).add(*urgent(8)).settle()
    assert (world.add(*nodes("a100", 1)).settle().node("a-90"), world.holds()) == ("a100-0", {})
    assert world.add(*urgent(8, first=91)).settle().victims == []
    assert world.add(queue("a")).settle().victims == ["a-0"]


def test_it_protects_a_gangs_minimum_and_not_its_elastic_members():
    world = protected(queue("a", minRuntime="10m"), work=gang("a", "g", 4, 2, minimum=3))
    assert len(world.add(*urgent(2)).settle().victims) == 1
    assert len(world.add(*urgent(2, first=91)).wait(499).victims) == 1
    assert len(world.wait(1).victims) == 4


def test_a_replacement_does_not_renew_its_gangs_protection():
    world = protected(queue("a", minRuntime="10m"), work=gang("a", "g", 2, 4)).wait(400)
    world.remove("g-1").add(*gang("a", "g", 1, 4, minimum=2, first=2)).settle()
    assert starts_at(world.add(*urgent(8)).settle(), "a-90") == timestamp(START + 600)


@pytest.mark.parametrize(
    ("org", "team", "claimant", "seconds"),
    [
        ("10m", None, "outsider", 600),
        ("10m", "9h", "outsider", 600),
        ("10m", "9h", "sibling", 600),
        ("10m", "5m", "outsider", 300),
        ("10m", "0", "sibling", 100),
        (None, "9h", "outsider", 100),
        (None, "10m", "sibling", 600),
    ],
)
def test_it_is_inherited_and_a_team_gets_no_more_than_its_ancestors_allow(
    org, team, claimant, seconds
):
    def given(value):
        return {} if value is None else {"minRuntime": value}

    parent = {"parent": "org"} if claimant == "sibling" else {}
    tree = [queue("org", **given(org)), queue("a", parent="org", **given(team))]
    world = protected(*tree, queue("b", deserved=gpus(8), **parent)).add(*pods("b", 1, 8))
    while not world.settle().victims:
        world.wait(50)
    assert world.now - START == seconds
    assert held(churn(world)) == {("b", "h100"): 8}
