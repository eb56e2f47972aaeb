"""Usage over time: what is stored, fair share with a half-life, and budgets."""

import random

import pytest

from berth.explain.usage import report
from berth.kube.parse import usage as stored_usage
from berth.model.queues import Queue
from berth.model.resources import MILLI
from berth.model.times import DAY, timestamp
from berth.model.usage import KEPT_DAYS, Usage, day_of, part_of
from tests.objects import GPU, owned_by, pod, queue, reservation
from tests.teams import FLAVORS, churn, gang, gpus, held, nodes, options, pods
from tests.world import START, World, stored

HOUR = 3600
FLEET = [*FLAVORS, *nodes("a100", 1), *nodes("h100", 1)]


def store(world):
    for decision in world.scheduler.store_usage(world.now):
        world.carry_out(decision)
    return world.settle()


def hours(world, since=0):
    items = report(world.all(Usage), since, world.now).items
    return {(each.queue, each.flavor): each.hours[GPU] / MILLI for each in items}


def test_hours_are_counted_by_queue_flavor_and_day():
    work = [*pods("a", 2, 2, "h100"), *pods("a", 1, 1, "a100", first=2), pod("plain", gpu=8)]
    world = World(*FLEET, *nodes("t4", 1), queue("org"), queue("a", parent="org"), *work[:3])
    world.settle().add(work[3]).wait(DAY).change("a-0", phase="Succeeded").wait(HOUR)
    expected = {("a", "h100"): 4 * 24 + 2, ("a", "a100"): 25, ("default", "default"): 8 * 25}
    assert hours(store(world)) == pytest.approx(expected)
    today = (world.now - day_of(world.now)) / HOUR
    assert hours(world, world.now)["a", "a100"] == pytest.approx(today)


@pytest.mark.parametrize("seed", range(10))
def test_a_restart_counts_nothing_twice_and_loses_only_what_ended_since_the_last_write(seed):
    dice, world = random.Random(seed), World(*FLEET, queue("a"), queue("b"))
    store(world.add(*pods("a", 1, first=99), *pods("b", 1, first=99)).wait(1))
    truth, at_risk, lost, unstored = 2.0, 0.0, 0.0, {}
    for step in range(60):
        running = [each.name for each in world.all() if each.running]
        match dice.choice(["start", "end", "store", "store", "restart", "down"]):
            case "start" if len(running) < 16:
                world.add(*pods(dice.choice("ab"), 1, first=step))
            case "end" if running:
                world.remove(name := dice.choice(running))
                at_risk += unstored.pop(name, 0)
            case "store":
                store(world)
                at_risk, unstored = 0, {}
            case "restart" | "down" as how:
                world.now += (gap := 5000 * (how == "down"))
                truth += gap * len(running)
                unstored |= {name: unstored.get(name, 0) + gap for name in running}
                world.restart()
                lost, at_risk = lost + at_risk, 0
        world.wait(seconds := dice.choice([1, 20, 9000]))
        for each in world.all():
            truth += seconds
            unstored[each.name] = unstored.get(each.name, 0) + seconds
    assert sum(hours(store(world)).values()) * HOUR == pytest.approx(truth - lost)


@pytest.mark.parametrize(("ran", "counted"), [(10, 10), (DAY, 0)])
def test_with_nothing_stored_a_leader_counts_what_started_in_the_last_minute(ran, counted):
    world = World(*FLEET, queue("a"), *pods("a", 1, 1, "h100")).settle().wait(ran).restart()
    assert hours(store(world.wait(5))) == pytest.approx({("a", "h100"): (counted + 5) / HOUR})


@pytest.mark.parametrize("stored_before", [False, True])
@pytest.mark.parametrize("lost", ["a", "b", "org"])
def test_a_restart_makes_up_for_a_part_whose_last_write_was_lost(lost, stored_before):
    assert part_of("a") != part_of("b")
    teams = [queue(name, parent="org") for name in "ab"]
    org = queue("org", budget={"period": "7d", "hours": {GPU: 100}})
    world = World(*FLEET, org, *teams, *pods("a", 1, 1, "h100"), *pods("b", 1, 1, "h100")).settle()
    ran = 500 * stored_before + 20
    if stored_before:
        store(world.wait(500))
    for decision in world.wait(20).scheduler.store_usage(world.now):
        if decision.spec.part != part_of(lost):
            world.carry_out(decision)
    store(world.wait(5).restart().wait(5))
    each = (ran + 10) / HOUR
    assert hours(world) == pytest.approx({("a", "h100"): each, ("b", "h100"): each})
    assert world.scheduler.context.history.spent("org")[GPU] == pytest.approx(2 * each * MILLI)


def test_a_restart_does_not_count_the_pods_of_a_deleted_queue_again():
    world = store(World(*FLEET, queue("a"), *pods("a", 1)).wait(10 * HOUR))
    world.remove("a", kind=Queue).wait(5).restart().wait(5)
    assert sum(hours(store(world)).values()) == pytest.approx(10 + 10 / HOUR)


def test_a_restart_does_not_count_the_time_that_a_reservation_waited():
    world = World(*nodes("h100", 1), queue("a"), pod("x", gpu=8)).settle()
    store(world.add(reservation("r", model=pod("r", gpu=8, **options("a")), ttl="0s")).wait(HOUR))
    store(world.remove("x").settle()).wait(HOUR)
    assert hours(store(world.restart().wait(HOUR)))["a", "default"] == pytest.approx(16)


def test_nothing_is_written_over_usage_that_cannot_be_read():
    world = store(World(*FLEET, queue("a"), *pods("a", 1)).wait(HOUR))
    world.restart().cannot_read("usages.berth.dev", listed=False).wait(HOUR)
    assert not world.scheduler.store_usage(world.now)
    assert sum(hours(store(world.cannot_read().settle())).values()) == pytest.approx(2)


def test_the_space_is_bounded_and_an_idle_cluster_writes_nothing():
    world = World(*FLEET, queue("a"), *pods("a", 1))
    for _ in range(KEPT_DAYS + 10):
        store(world.wait(DAY))
    assert len(world.all(Usage)) == KEPT_DAYS + 1
    assert len(world.scheduler.context.history._days) <= 3
    store(world.remove("a-0").settle()).wait(60)
    assert not world.scheduler.store_usage(world.now)


def test_what_is_stored_reads_back():
    budget = {"period": "1d", "hours": gpus(99)}
    world = World(*FLEET, queue("a", budget=budget), *pods("a", 1), fairShare={"halfLife": "1h"})
    [written] = store(world.wait(HOUR)).all(Usage)
    raw = {"kind": "Usage", "metadata": {"name": "x"}, "spec": stored_usage.encode(written.spec)}
    assert raw["spec"]["queues"]["a"]["budget"]["hours"]["cpu"] == 1
    assert stored_usage.usage(stored(raw)).spec == written.spec


# Fair share over time


def after_a_has_had_it_all(half_life, **b):
    config = {"fairShare": {"halfLife": half_life}}
    world = World(*nodes("h100", 1), queue("a"), queue("b", **b), *pods("a", 1, 8), **config)
    return world.wait(HOUR).remove("a-0")


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(("half_life", "share"), [(None, 4), ("1h", 8), ("52w", 8)])
def test_surplus_goes_first_to_the_queue_that_has_used_least_kueue_13596(half_life, share, restart):
    world = store(after_a_has_had_it_all(half_life).settle())
    if restart:
        world.restart()
    churn(world.add(*pods("a", 8, first=1), *pods("b", 8)))
    assert (held(world)["b", "h100"], world.victims) == (share, [])


def test_old_use_is_forgotten():
    world = after_a_has_had_it_all("1h").wait(20 * HOUR)
    assert held(world.add(*pods("a", 8, first=1), *pods("b", 8)).settle())["b", "h100"] == 4


def test_the_other_queue_gets_its_share_by_itself_in_time_and_they_do_not_take_turns():
    world = after_a_has_had_it_all("20s").add(*pods("a", 8, first=1), *pods("b", 8))
    assert churn(world, 10).victims == []
    churn(world, 120)
    assert (held(world), len(world.victims)) == ({("a", "h100"): 4, ("b", "h100"): 4}, 4)


def test_what_is_deserved_is_untouched_by_past_use():
    world = World(
        *nodes("h100", 1), queue("a", deserved=gpus(4)), queue("b"), fairShare={"halfLife": "1h"}
    )
    world.add(*pods("a", 1, 8)).wait(HOUR).remove("a-0").add(*pods("b", 8)).settle()
    assert held(churn(world.add(*pods("a", 4, first=1))))["a", "h100"] == 4


def test_a_half_life_of_zero_is_refused_kueue_11134():
    with pytest.raises(ValueError, match="halfLife"):
        World(fairShare={"halfLife": "0"})


# Budgets

BUDGET = {"period": "1d", "hours": gpus(8)}
MIDNIGHT = day_of(START) + DAY


def spent(*work, **config):
    tree = [queue("org", budget=BUDGET), queue("a", parent="org")]
    return World(*FLEET, *tree, *(work or pods("a", 1, 4)), **config).wait(2 * HOUR)


@pytest.mark.parametrize("restart", [False, True])
def test_past_its_budget_a_queues_new_jobs_wait_until_it_renews(restart):
    world = store(spent())
    (world.restart() if restart else world).add(*pods("a", 1, first=1), *gang("a", "g", 2, 1))
    said = (
        f"Queue org has spent its budget of 8 hours of {GPU}. It renews at {timestamp(MIDNIGHT)}."
    )
    assert {world.settle().report(name)[:2] for name in ("a-1", "g-0")} == {
        ("QueueBudgetSpent", said)
    }
    assert (held(world.wait(MIDNIGHT - 1 - world.now)).total(), world.victims) == (4, [])
    assert held(world.wait(1)).total() == 7


def test_a_job_starts_while_any_of_the_budget_is_left_or_once_it_is_raised():
    world = World(*FLEET, queue("a", budget=BUDGET), *pods("a", 1, 4)).wait(2 * HOUR - 1)
    assert world.add(*pods("a", 1, first=1)).settle().node("a-1")
    assert not world.wait(1).add(*pods("a", 1, first=2)).settle().node("a-2")
    assert world.add(queue("a", budget=BUDGET | {"hours": gpus(9)})).settle().node("a-2")


@pytest.mark.parametrize("period", ["1d", "1w", "4h"])
def test_a_new_budget_counts_what_was_used_earlier_in_its_period(period):
    world = World(*FLEET, queue("a"), *pods("a", 1, 4)).wait(3 * HOUR)
    world.add(queue("a", budget=BUDGET | {"period": period}), *pods("a", 1, first=1)).settle()
    assert world.report("a-1").reason == "QueueBudgetSpent"


@pytest.mark.parametrize("holds", [0, 4])
def test_a_job_that_waits_for_room_learns_when_the_budget_is_spent(holds):
    work = pods("a", 2, 8)
    world = World(
        *nodes("h100", 1), queue("a", budget=BUDGET), *work, starvation={"maxHolds": holds}
    )
    assert world.wait(HOUR - 5).report("a-1").reason != "QueueBudgetSpent"
    assert (world.wait(10).report("a-1").reason, world.holds()) == ("QueueBudgetSpent", {})


def test_a_start_that_was_promised_is_kept_though_the_budget_runs_out_meanwhile():
    queues = [queue("guest", minRuntime="2h"), queue("a", deserved=gpus(16), budget=BUDGET)]
    world = World(*FLEET, *queues, *pods("guest", 1, 8), *pods("a", 1, 8)).settle()
    assert churn(world.add(*pods("a", 1, 8, first=1)).wait(2 * HOUR)).node("a-1")


def test_a_budget_stops_only_the_jobs_that_ask_for_its_resource():
    assert spent().add(*pods("a", 1, 0, first=1)).settle().node("a-1")


def test_a_running_gang_is_repaired_but_does_not_grow():
    world = spent(*gang("a", "g", 2, 2)).remove("g-1")
    world.add(*gang("a", "g", 2, 2, minimum=2, first=2)).settle()
    assert (bool(world.node("g-2")), world.report("g-3").reason) == (True, "QueueBudgetSpent")


def test_an_owner_still_gets_the_room_that_is_reserved_for_it_and_no_other():
    model = pod("r", 1, gpu=4, **options("a"))
    world = spent(reservation("r", model=model, owners=owned_by("x"), allocateOnce=False, ttl="0s"))
    world.add(*pods("a", 2, 4, labels={"owner": "x"})).settle()
    assert (bool(world.node("a-0")), world.report("a-1").reason) == (True, "QueueBudgetSpent")
    assert world.remove("a-0").settle().node("a-1")
