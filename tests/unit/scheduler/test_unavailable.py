"""While a kind cannot be read, only what depends on it waits."""

import json

import pytest

from berth.model.gangs import Gang
from berth.model.reservations import Reservation
from berth.model.storage import PVC
from tests.groups import budget, in_queue, members, volcano_group, volcano_queue
from tests.objects import claim, node, pod, queue, reservation, volume
from tests.world import World

GROUPS, QUEUES = "podgroups.scheduling.volcano.sh", "queues.scheduling.volcano.sh"
RESERVATIONS = "reservations.scheduling.koordinator.sh"
KOORDINATOR = {"api_version": "scheduling.koordinator.sh/v1alpha1"}


def without(world, *resources):
    return world.cannot_read(*resources).settle()


@pytest.mark.parametrize(
    ("resource", "dependent", "missing"),
    [
        (GROUPS, members("volcano", "g", 1, 1)[0], [volcano_group("g", 1)]),
        (QUEUES, pod("p", 1, labels={"berth.dev/queue": "q"}), [volcano_queue("q")]),
        ("csinodes.storage.k8s.io", pod("p", 1, claims=["data"]), []),
        (
            RESERVATIONS,
            pod(
                "p",
                1,
                labels={"owner": "r"},
                annotations={
                    "scheduling.koordinator.sh/reservation-affinity": json.dumps({"name": "r"})
                },
            ),
            [reservation("r", 1, **KOORDINATOR)],
        ),
    ],
)
def test_a_dependent_waits_and_says_why_while_others_run(resource, dependent, missing):
    world, name = World(node("n1", 8), claim("data"), volume("pv")), dependent["metadata"]["name"]
    world.change("data", PVC, volume="pv", bound=True).add(dependent, pod("plain", 1))
    without(world, resource)
    assert world.node("plain")
    assert world.report(name)[:2] == (
        "KindUnavailable",
        f"Berth cannot read {resource}, on which this depends.",
    )
    assert without(world.add(*missing)).node(name)


def test_a_queue_that_is_known_goes_on_with_its_last_limit():
    world = World(node("n1", 8), volcano_queue("q", capability={"cpu": "1"}))
    without(world.add(*(pod(n, 1, labels={"berth.dev/queue": "q"}) for n in "ab")), QUEUES)
    assert (world.node("a"), world.report("b").reason) == ("n1", "QueueLimitReached")


@pytest.mark.parametrize(
    ("resource", "hidden", "missing"),
    [
        (GROUPS, members("volcano", "g", 1, 2, node="n1")[0], volcano_group("g", 1, queue="q")),
        (QUEUES, pod("p", 2, node="n1", **in_queue("q")), volcano_queue("q")),
    ],
)
def test_a_pod_whose_queue_cannot_be_told_is_not_held_against_the_default_queue(
    resource, hidden, missing
):
    default = queue("default", deserved={"cpu": 2}, limit={"cpu": 2})
    world = World(node("n1", 4), default, queue("b", deserved={"cpu": 2}), hidden)
    world.cannot_read(resource, listed=False).add(pod("plain", 2)).settle()
    assert world.node("plain")
    world.add(pod("late", 2, **in_queue("b"))).settle()
    assert world.victims == []
    assert "Nothing is reclaimed while Berth cannot read" in world.report("late").message
    world.add(missing, *([queue("q")] if resource == GROUPS else []))
    assert without(world).victims == [hidden["metadata"]["name"]]


@pytest.mark.parametrize("restart", [False, True])
def test_a_start_is_not_timed_while_its_pod_group_cannot_be_read(restart):
    group, pods = volcano_group("g", 2), members("volcano", "g", 2, 2)
    world = World(node("n1", 4), group, *pods, gangs={"startTimeout": "40s"})
    world.refuses_bind = lambda each: each.name == "g-1"
    world.settle()
    if restart:
        world.remove("g", kind=Gang).restart()
    assert world.cannot_read(GROUPS, listed=not restart).wait(100).victims == []
    assert without(world.add(*[group][:restart])).wait(20).victims == []
    assert without(without(world, GROUPS).wait(5)).wait(19).victims == []
    assert world.wait(2).victims == ["g-0"]


def test_a_gang_of_unknown_size_is_not_broken():
    world = World(node("n1", 2), *members("volcano", "g", 2, 1, node="n1"))
    without(world.add(pod("urgent", 1, priority=9)), GROUPS)
    assert world.victims == []
    assert sorted(without(world.add(volcano_group("g", 2))).victims) == ["g-0", "g-1"]


def test_a_promise_outlasts_the_loss_of_its_pod_group():
    world = World(node("n1", 2), pod("low", 2, node="n1"), volcano_group("g", 2))
    world.add(*members("volcano", "g", 2, 1, priority=9)).settle()
    without(world, GROUPS).remove("low").settle()
    assert (world.node("g-0"), world.node("g-1"), world.victims) == ("n1", "n1", ["low"])


def test_nobody_is_evicted_while_the_budgets_are_unknown():
    world = World(node("n1", 2), pod("low", 2, node="n1"), pod("urgent", 1, priority=9))
    without(world, "poddisruptionbudgets.policy")
    assert "It evicts nobody while Berth cannot read poddis" in world.report("urgent").message
    assert world.victims == []
    assert without(world.add(budget("other"))).victims == ["low"]


def test_a_placeholder_is_not_taken_for_an_orphan():
    world = World(node("n1", 2), reservation("r", 1, backing="Pod")).settle()
    (placeholder,) = world.all()
    without(world.remove("r", kind=Reservation).restart(), RESERVATIONS)
    assert world.all() == [placeholder]
    assert without(world).all() == []


@pytest.mark.parametrize("listed", [True, False])
def test_a_promise_is_promoted_only_on_storage_that_has_been_seen(listed):
    world = World(node("n1", 2), pod("low", 2, node="n1"), claim("data"), volume("pv"))
    world.change("data", PVC, volume="pv", bound=True)
    world.add(pod("urgent", 2, priority=9, claims=["data"])).settle()
    world.cannot_read("csinodes.storage.k8s.io", listed=listed).remove("low").settle()
    assert bool(world.node("urgent")) == listed
