"""Order, failed binds, and what a cycle does not do."""

from berth.model.times import NEVER
from berth.scheduler import decisions
from berth.scheduler.actions import allocate
from tests.objects import node, pod
from tests.world import World


def bound(world):
    return [each.pod.name for each in world.decided if isinstance(each, decisions.Bind)]


def test_priority_comes_before_age():
    world = World(pod("old", 1), pod("gated", 1, schedulingGates=[{"name": "g"}])).wait(5)
    world.add(pod("young", 1), pod("urgent", 1, priority=1), pod("foreign", 1, scheduler="x"))
    assert bound(world.add(node("n1", 8)).settle()) == ["urgent", "old", "young"]
    assert world.report("gated") is world.report("foreign") is None


def test_a_pod_that_does_not_fit_blocks_nobody():
    world = World(node("n1", 4), pod("huge", 5, priority=1), pod("small", 1)).settle()
    assert bound(world) == ["small"]
    assert world.report("huge").message == (
        "0/1 nodes are available: 1 Insufficient cpu. "
        "No node is large enough: it can never fit on these nodes."
    )


def test_a_cycle_that_is_cut_short_leaves_the_rest_to_the_next():
    world = World(node("n1", 4), pod("a", 1), pod("b", 1))
    turns = [world.scheduler.run_cycle(world.now, lambda: False) for _ in range(2)]
    assert [[each.pod.name for each in turn] for turn in turns] == [["a"], ["b"]]


def test_a_pod_whose_bind_keeps_failing_backs_off_and_its_rival_gets_the_room():
    world = World(node("n1", 4), pod("refused", 4, preemptionPolicy="Never"), pod("rival", 4))
    world.refuses_bind = lambda pod: pod.name == "refused"
    world.settle()
    assert (world.node("rival"), world.holds()) == ("n1", {})
    assert world.notices("refused", "PodBindFailure") == ["refused"]


def test_the_back_off_doubles_to_a_ceiling_and_another_node_gets_a_turn():
    world = World(node("n1", 8), node("n2", 4), pod("p", 1))
    world.refuses_bind = lambda _: True
    world.wait(1 + 2 + 4 + 8 + 16 + 30 + 30)
    binds = [each.hold for each in world.decided if isinstance(each, decisions.Bind)]
    assert [hold.since - binds[0].since for hold in binds] == [0, 1, 3, 7, 15, 31, 61, 91]
    assert [hold.node for hold in binds[:4]] == ["n1", "n2", "n1", "n2"]
    assert world.report("p").reason == "SchedulerError"


def test_room_is_held_however_long_the_outcome_of_a_bind_takes():
    world = World(node("n1", 4), pod("slow", 4), pod("rival", 4))
    world.cycle()
    world.writes.clear()
    world.wait(86400)
    assert (world.holds(), world.node("rival")) == ({"assumed": {"slow"}}, "")


def test_freed_room_is_offered_to_one_task_at_a_time(monkeypatch):
    world = World(node("n1", 4), pod("first", 4, node="n1"), *(pod(f"p{i}", 4) for i in range(50)))
    world.wait(10)
    tried, attempt = [], allocate.schedule_job
    monkeypatch.setattr(
        allocate, "schedule_job", lambda c, p: tried.append(p.name) or attempt(c, p)
    )
    world.remove("first").settle()
    assert tried == bound(world) == ["p0"]


def test_no_cycle_is_due_while_nothing_changes():
    assert World(node("n1", 4), pod("huge", 5)).wait(10).scheduler.next_cycle_at == NEVER


def test_a_bug_that_one_pod_runs_into_spares_the_others(monkeypatch):
    attempt = allocate.schedule_job
    monkeypatch.setattr(
        allocate, "schedule_job", lambda c, p: 1 / 0 if p.name == "a" else attempt(c, p)
    )
    world = World(node("n1", 4), pod("a", 1), pod("b", 1))
    made = {type(each).__name__: each for each in world.scheduler.run_cycle(world.now)}
    assert (made["InternalError"].subject.name, made["Bind"].pod.name) == ("a", "b")
    assert made["UpdatePodCondition"].status.condition.reason == "SchedulerError"
