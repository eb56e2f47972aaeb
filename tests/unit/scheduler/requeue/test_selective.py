"""What an event costs follows what it changed, not the number of waiters or of queues."""

import pytest

from berth.model.objects import Node
from berth.model.queues import Queue
from berth.scheduler import decisions
from berth.scheduler.actions import allocate
from tests import fabric
from tests.objects import node, pod, queue, taint
from tests.teams import churn, gang, gpus, held, nodes, pods
from tests.world import World

NO_HOLDS = {"starvation": {"maxHolds": 0}}


@pytest.fixture
def tried(monkeypatch):
    names, attempt = [], allocate.schedule_job
    monkeypatch.setattr(
        allocate, "schedule_job", lambda c, task: (names.append(task.name), attempt(c, task))
    )
    return names


def crowd(teams, waiter, **config):
    """Each team runs one whole node, and has more work waiting."""
    world = World(*nodes("h100", teams), **NO_HOLDS | config)
    for index in range(teams):
        name = f"t{index}"
        world.add(queue(name), *pods(name, 1, 8, node=f"h100-{index}"), *waiter(name))
    return at_rest(world)


def at_rest(world):
    world.wait(120).decided.clear()
    return world


def written(world, kind):
    return [each for each in world.decided if isinstance(each, kind)]


def whole_nodes(name):
    return pods(name, 2, 8, first=1)


def test_a_finished_pod_costs_one_attempt_and_its_own_queue_has_the_turn(tried):
    world = crowd(40, whole_nodes)
    tried.clear()
    assert (world.remove("t17-0").wait(120).node("t17-1"), tried) == ("h100-17", ["t17-1"])


@pytest.mark.parametrize("timing", [{}, {"activeDeadlineSeconds": 9999, "restartPolicy": "Never"}])
def test_holds_against_starvation_do_not_hand_freed_room_to_the_oldest_job(timing):
    world = crowd(8, lambda name: pods(name, 2, 8, first=1, **timing), starvation={"maxHolds": 4})
    free = {each.name for each in world.all(Node)} - {
        e.node for e in world.wait(300).ledger.holds.values()
    }
    team = f"t{max(free)[-1]}"
    assert (bool(world.remove(f"{team}-0").wait(5).node(f"{team}-1")), world.victims) == (True, [])


@pytest.mark.parametrize("rule", [None, fabric.REQUIRED])
def test_gangs_that_are_still_short_are_not_tried(rule, tried):
    world = crowd(40, lambda name: gang(name, f"{name}g", 2, 8, annotations=rule))
    tried.clear()
    world.remove("t17-0").wait(120)
    assert tried == []


@pytest.mark.parametrize(
    "event",
    [queue("new"), node("cpus"), *nodes("a100", 1, taints=[taint("new")])],
    ids=["queue", "node", "tainted node"],
)
def test_a_new_queue_or_node_rewrites_no_waiters_status(event, tried):
    world = crowd(40, whole_nodes)
    tried.clear()
    world.add(event).wait(120)
    assert (tried, written(world, decisions.UpdatePodCondition)) == ([], [])


def test_a_waiter_that_is_tried_again_keeps_a_message_that_differs_only_in_its_counts(tried):
    world = crowd(40, whole_nodes).add(node("cpus")).wait(5)
    tried.clear()
    world.restart().settle()
    assert (len(tried), written(world, decisions.UpdatePodCondition)) == (80, [])


def test_the_counts_of_a_few_waiters_are_kept_true():
    world = crowd(2, whole_nodes).add(node("cpus")).wait(2)
    assert world.report("t0-1").message.startswith("0/3 nodes")


def test_waiters_that_could_never_fit_are_told_when_a_busy_node_would_do():
    world = at_rest(World(node("cpus"), queue("a"), *pods("a", 40, 8), **NO_HOLDS))
    world.add(*nodes("h100", 1), pod("there", gpu=8, node="h100-0")).settle()
    assert not any("never" in each.condition.message for each in world.all() if each.pending)
    assert world.remove("there").settle().node("a-0")


def test_an_edit_of_a_queue_wakes_only_the_pods_in_and_below_it(tried):
    world = crowd(3, whole_nodes).add(queue("org"), queue("t1", parent="org")).wait(5)
    tried.clear()
    world.add(queue("org", weight=2)).wait(5)
    assert sorted(tried) == ["t1-1", "t1-2"]


def test_promises_under_a_limit_that_is_far_off_are_not_tried_again(tried):
    old = [pod(f"old-{n}", gpu=8, node=f"h100-{n}") for n in range(5)]
    world = World(*nodes("h100", 5), node("cpus"), queue("a", limit=gpus(999)), *old)
    world.terminate(*(f"old-{n}" for n in range(5))).add(*pods("a", 5, 8)).settle()
    world.add(*pods("a", 1, 0, first=9, node="cpus")).settle()
    tried.clear()
    assert (len(world.remove("a-9").settle().holds()["pipelined"]), tried) == (5, [])


def test_a_promise_is_promoted_when_a_pod_elsewhere_stops_counting_against_its_limit():
    world = World(*nodes("h100", 2), queue("a", limit=gpus(8)), *pods("a", 1, 8)).settle()
    world.terminate("a-0").add(*pods("a", 1, 8, first=1)).settle()
    assert world.report("a-1").reason == "Pipelined"
    assert world.remove("a-0").settle().node("a-1")


def test_a_shift_in_shares_reaches_a_queue_among_many_that_has_no_event_of_its_own():
    world = crowd(60, lambda name: [] if name == "t3" else whole_nodes(name))
    world.add(queue("late", weight=1), *pods("late", 1, 8)).wait(60)
    assert world.victims == []
    world.add(queue("t9", limit=gpus(0)), queue("t8", limit=gpus(0)))
    assert held(churn(world, 30))["late", "h100"] == 8


def test_a_queue_that_keeps_losing_pods_does_not_hold_up_the_review_of_others():
    running = [
        *pods("busy", 1, 1, "a100", cpu=0),
        *pods("busy", 1, 99, "a100", first=1, priority=9),
    ]
    small = pods("busy", 50, 0, "a100", first=10, cpu="1m", priority=9)
    queues = [queue("guest", reclaimable=False), queue("owner", deserved=gpus(8)), queue("busy")]
    world = World(*nodes("h100", 1), *nodes("a100", 1, 100), *queues, *running, *small, **NO_HOLDS)
    world.add(*pods("guest", 1, 8, "h100")).settle().add(*pods("owner", 1, 8, "h100"))
    world.add(*(pods("busy", 1, n, "a100", first=100 + n, priority=5)[0] for n in range(2, 12)))
    for second in range(45):
        if second == 40:
            world.add(queue("guest"))
        world.remove(f"busy-{10 + second}").wait(1)
    assert world.victims == ["guest-0"]


def under_one_limit():
    teams = [e for n in range(40) for e in (queue(f"t{n}", parent="org"), *pods(f"t{n}", 1, 8))]
    world = World(*nodes("h100", 2), queue("org", limit=gpus(8)), *pods("org", 1, 8), **NO_HOLDS)
    return at_rest(world.settle().add(*teams))


def test_a_pod_that_ends_under_a_parents_limit_costs_one_attempt(tried):
    world = under_one_limit()
    tried.clear()
    assert (held(world.remove("org-0").wait(5)).total(), len(tried)) == (8, 1)


def test_many_queues_with_waiters_may_be_deleted_at_once():
    world = under_one_limit().remove(*(f"t{n}" for n in range(40)), kind=Queue).remove("org-0")
    assert {each.condition.reason for each in world.settle().all()} == {"QueueNotFound"}


def test_statuses_are_written_at_a_bounded_rate_and_all_in_the_end():
    world = crowd(150, lambda _: [])
    for index in range(150):
        world.drop(world.get(f"t{index}-0"))
    assert 0 < len(written(world.wait(2), decisions.WriteStatus)) < 100
    assert not any(each.status.allocated for each in world.wait(60).all(Queue))
    assert world.change("h100-0", Node).wait(120).scheduler.next_cycle_at == float("inf")


def test_the_audit_finds_and_repairs_shares_that_have_drifted():
    world = crowd(2, whole_nodes)
    shares = world.scheduler.context.shares
    shares._asks["t0"] = shares._asks["t0"]._replace(weight=9)
    assert ("fair shares: t0" in shares.audit(), shares.audit()) == (True, [])
