"""Run times that come from a pod's owner or its queue, and borrowing without any."""

import pytest

from berth.model.queues import Queue
from berth.model.times import DAY, HOUR, NEVER, timestamp
from tests import workloads as w
from tests.groups import in_queue
from tests.objects import gang, node, pod, queue, reservation
from tests.unit.scheduler.actions.test_starvation import (
    ACCEPTS_EVICTION,
    SOON,
    held,
    promise,
    restarts,
    settle,
    work,
)
from tests.unit.scheduler.planning.test_bookings import booking
from tests.world import START, World

JOB, KUBEFLOW = ("batch/v1", "Job"), "kubeflow.org/v1"
DEADLINE = {"activeDeadlineSeconds": 1000}
BEGUN = {"startTime": timestamp(START - 100)}


def job(name, seconds, started=START):
    status = {"startTime": timestamp(started)} if started else None
    return w.workload(*JOB, name, {"activeDeadlineSeconds": seconds}, status=status)


def of_job(name, cpu, **options):
    return w.owned(work(f"{name}-0", cpu, **options), *JOB, name)


def suspended(status, since):
    condition = {"type": "Suspended", "status": status, "lastTransitionTime": timestamp(since)}
    return {"conditions": [condition]}


# An owner's deadline


@restarts
def test_a_jobs_deadline_lets_next_weeks_booking_in(restart):
    world = World(node("n1", 4), job("j", 4 * HOUR), of_job("j", 4)).settle()
    settle(world, restart).add(booking("r", 4, 7 * DAY)).settle()
    assert world.status("r").phase == "Waiting"


@restarts
def test_a_jobs_deadline_lets_it_borrow_booked_room(restart):
    world = World(node("n1", 4), booking("r", 4, 6 * DAY)).settle()
    settle(world.add(job("j", 4 * HOUR), of_job("j", 4)), restart)
    assert (world.node("j-0"), world.get("j-0").borrowed_until) == ("n1", START + 6 * DAY)


@pytest.mark.parametrize(("started", "bound"), [(START - 600, "n1"), (START - 10, ""), (None, "")])
def test_it_counts_from_the_jobs_start_and_not_the_pods(started, bound):
    world = World(node("n1", 4), booking("r", 4, 500)).settle()
    assert world.add(job("j", 1000, started), of_job("j", 4)).settle().node("j-0") == bound


def test_an_edit_to_the_deadline_reaches_its_pods():
    world = World(node("n1", 4), job("j", 100), of_job("j", 4, node="n1"), booking("r", 4, 500))
    assert world.settle().status("r").phase == "Waiting"
    assert world.add(job("j", 1000)).settle().status("r").phase == "Pending"


def test_another_job_of_the_same_name_says_nothing_of_it():
    orphan = w.owned(work("p", 4, node="n1"), *JOB, "j", uid="an-earlier-job")
    world = World(node("n1", 4), job("j", 100), orphan).settle()
    assert world.ledger.charges[world.get("p").uid].end == NEVER


_RAY = DEADLINE | {"shutdownAfterJobFinishes": True}
_TRAINER = "trainer.kubeflow.org/v1alpha1"
_TO_JOB_SET = [("jobset.x-k8s.io/v1alpha2", "JobSet"), JOB]
_TO_CLUSTER = [("ray.io/v1", "RayCluster")]


@pytest.mark.parametrize("order", [1, -1], ids=["owner-first", "pod-first"])
@pytest.mark.parametrize(
    ("top", "spec", "status", "below", "end"),
    [
        ((KUBEFLOW, "PyTorchJob"), {"runPolicy": DEADLINE}, BEGUN, [], 900),
        ((KUBEFLOW, "TFJob"), {"runPolicy": DEADLINE}, BEGUN, [], 900),
        ((KUBEFLOW, "JAXJob"), {"runPolicy": DEADLINE}, None, [], 1000),
        ((KUBEFLOW, "TFJob"), {"runPolicy": {"activeDeadlineSeconds": "soon"}}, BEGUN, [], NEVER),
        (("kubeflow.org/v2beta1", "MPIJob"), {"runPolicy": DEADLINE}, BEGUN, [JOB], 900),
        (
            ("kubeflow.org/v2beta1", "MPIJob"),
            {"runPolicy": DEADLINE | {"cleanPodPolicy": "None"}},
            BEGUN,
            [],
            NEVER,
        ),
        ((_TRAINER, "TrainJob"), DEADLINE, None, _TO_JOB_SET, 1000),
        ((_TRAINER, "TrainJob"), DEADLINE, suspended("False", START + 50), _TO_JOB_SET, 1050),
        (("ray.io/v1", "RayJob"), _RAY, BEGUN, _TO_CLUSTER, 900),
        (("ray.io/v1", "RayJob"), _RAY | {"ttlSecondsAfterFinished": 60}, BEGUN, _TO_CLUSTER, 960),
        (("ray.io/v1", "RayJob"), DEADLINE, BEGUN, _TO_CLUSTER, NEVER),
    ],
)
def test_the_deadline_of_each_kind(top, spec, status, below, end, order):
    chain, kinds = [w.workload(*top, "x", spec, status=status)], [top, *below]
    for parent, kind in zip(kinds, below, strict=False):
        chain.append(w.owned(w.workload(*kind, "x", {}), *parent, "x"))
    chain.append(w.owned(pod("p", 1, node="n1"), *kinds[-1], "x"))
    world = World(node("n1"))
    for each in chain[::order]:
        world.add(each).settle()
    assert world.ledger.charges[world.get("p").uid].end == START + end


def test_jobs_that_cannot_be_listed_stop_no_pod_whose_gang_is_not_inferred():
    world = World(node("n1")).cannot_read("jobs.batch", listed=False)
    assert world.add(of_job("j", 1)).settle().node("j-0") == "n1"


# A queue's maxRuntime


def taking_turns(*manifests, **spec):
    first = pod("first", 4, **in_queue("q"))
    return World(node("n1", 4), queue("q", maxRuntime="1h", **spec), first, *manifests).settle()


def test_a_job_that_runs_longer_is_left_alone_while_nobody_waits_for_its_room():
    world = taking_turns(pod("too-large", 8, **in_queue("q"))).wait(DAY)
    assert (world.node("first"), world.victims) == ("n1", [])


@restarts
@pytest.mark.parametrize("other", ["q", "default"])
def test_equals_take_turns(other, restart):
    world = taking_turns().add(pod("second", 4, **in_queue(other))).wait(HOUR - 1)
    assert (promise(world, "second"), world.victims) == (("n1", HOUR), [])
    assert settle(world, restart).wait(1).victims == ["first"]
    assert world.evicted[0].message.endswith("ran longer than the maxRuntime of queue q")
    world.add(pod("first-again", 4, **in_queue("q"))).settle().remove("first").settle()
    assert (world.node("second"), world.node("first-again")) == ("n1", "")


@pytest.mark.parametrize(("priority", "victims"), [(0, ["first"]), (-1, [])])
def test_one_that_comes_later_evicts_at_once_unless_its_priority_is_lower(priority, victims):
    world = taking_turns().wait(2 * HOUR).add(pod("second", 4, priority=priority, **in_queue("q")))
    assert world.settle().victims == victims


@pytest.mark.parametrize(("spec", "waiter"), [({"deserved": {"cpu": 4}}, {}), ({}, in_queue("q"))])
def test_it_is_not_evicted_for_a_job_that_its_replacement_would_evict_in_turn(spec, waiter):
    world = taking_turns(**spec).add(pod("second", 4, priority=-1, **waiter))
    assert world.wait(DAY).victims == []


def test_a_waiter_with_no_hold_is_woken_when_the_time_is_up():
    world = World(node("n1", 4), queue("default", maxRuntime="1h"), starvation={"maxHolds": 0})
    world.add(pod("first", 4)).settle().add(pod("second", 4))
    assert (world.wait(HOUR - 1).victims, world.wait(1).victims) == ([], ["first"])


def test_an_overdue_job_goes_before_a_lower_priority_and_its_gang_goes_whole():
    nodes = (node(name, 4) for name in ("n1", "n2", "n3"))
    world = World(*nodes, queue("default", maxRuntime="1h"), *gang("g", 2, 4, priority=1))
    world.wait(HOUR).add(pod("low", 4)).settle().add(pod("high", 4, priority=2))
    assert sorted(world.settle().victims) == ["g-0", "g-1"]


def test_it_is_inherited_and_a_queue_below_cannot_raise_it():
    queues = queue("top", maxRuntime="1d"), queue("q", parent="top", maxRuntime="1w")
    world = World(node("n1", 4), *queues, booking("r", 4, DAY + 30)).settle()
    assert world.add(pod("p", 4, **in_queue("q"))).wait(0).node("p") == "n1"
    warning = world.wait(10).status("q", Queue).warning
    assert warning == "Its maxRuntime is cut to that of queue top."


def test_setting_it_reaches_pods_that_run_and_pods_that_wait():
    world = World(node("n1", 4), pod("old", 2, node="n1"), booking("r", 4, DAY)).settle()
    assert world.status("r").phase == "Pending"
    assert world.add(queue("default", maxRuntime="1h")).settle().status("r").phase == "Waiting"
    world.add(queue("q"), pod("new", 2, **in_queue("q"))).settle()
    assert world.node("new") == ""
    assert world.add(queue("q", maxRuntime="2h")).settle().node("new") == "n1"


def test_a_booking_that_counted_on_it_evicts_in_time():
    world = taking_turns().add(booking("r", 4, DAY)).wait(DAY - 31)
    assert (world.status("r").phase, world.victims) == ("Waiting", [])
    assert world.wait(1).victims == ["first"]


def test_daemon_sets_and_other_schedulers_pods_have_none():
    daemon = w.owned(pod("daemon", 2, node="n1"), "apps/v1", "DaemonSet", "d")
    others = daemon, pod("stranger", 2, node="n1", scheduler="other")
    world = World(node("n1", 4), queue("default", maxRuntime="1m"), *others).wait(HOUR)
    assert world.add(pod("p", 2)).wait(HOUR).victims == []


def test_a_reservation_lasts_for_days_and_weeks():
    world = World(node("n1"), reservation("r", 1, ttl="1w2d")).wait(9 * DAY - 1)
    assert (world.status("r").phase, world.wait(1).status("r").phase) == ("Available", "Failed")


# Being kept out, and borrowing by annotation


def test_a_pod_that_a_booking_keeps_out_says_so_and_what_would_let_it_in():
    world = World(node("n1", 4), booking("r", 4, 500)).settle().add(pod("p", 1)).settle()
    assert world.report("p")[:2] == (
        "Unschedulable",
        "0/1 nodes are available: 1 node(s) were booked or held for a later start. "
        f"Room on n1 is booked by Reservation r from {timestamp(START + 500)}. It could borrow "
        "that room with a run time that ends by then, or with the annotation "
        'berth.dev/backfill: "true".',
    )


@pytest.mark.parametrize(("seconds", "names_a_run_time"), [(100, True), (None, False)])
def test_so_does_one_that_a_hold_keeps_out(seconds, names_a_run_time):
    message = held(seconds).add(pod("p", 1)).settle().report("p").message
    assert "Room on n1 is held for another job" in message
    assert ("berth.dev/backfill" in message, "run time" in message) == (True, names_a_run_time)


def test_so_does_a_gang():
    world = World(node("n1", 4), node("n2", 4), booking("r", 4, 500)).settle()
    assert "booked by Reservation r" in world.add(*gang("g", 2, 4)).settle().report("g-0").message


def test_one_that_would_not_fit_anyway_blames_no_booking():
    world = World(node("n1", 4), work("old", 3, 100, node="n1"), booking("r", 4, 500)).settle()
    message = world.add(pod("p", 2)).settle().report("p").message
    assert message == "0/1 nodes are available: 1 Insufficient cpu."


@restarts
def test_the_annotation_borrows_booked_room_and_is_evicted_in_time(restart):
    world = World(node("n1", 4), booking("r", 4, 500)).settle()
    settle(world.add(pod("p", 4, annotations=ACCEPTS_EVICTION)).settle(), restart)
    assert (world.node("p"), world.wait(469).victims, world.wait(1).victims) == ("n1", [], ["p"])
    world.add(pod("late", 4, annotations=ACCEPTS_EVICTION)).wait(10).remove("p").wait(20)
    assert (world.node("late"), world.status("r").phase) == ("", "Available")


def test_it_also_borrows_from_a_hold_with_a_known_start():
    world = held(100).add(pod("p", 2, annotations=ACCEPTS_EVICTION)).settle()
    assert (world.node("p"), promise(world, "big")) == ("n1", ("n1", 100))
    assert world.remove("old").settle().victims == ["p"]


# Evicting on a booked node


@restarts
@pytest.mark.parametrize("size", [1, 2])
def test_an_overstayer_is_evicted_for_a_holder_that_must_itself_end_before_a_booking(size, restart):
    world = World(node("n1", 4), work("old", 2, 100, node="n1"), booking("r", 4, 5000)).settle()
    stated = SOON | {"berth.dev/expected-runtime": "200s"}
    world.add(*gang("big", size, 4 // size, annotations=stated)).wait(1)
    world.add(work("liar", 2, 50)).wait(99).remove("old").settle()
    assert (world.victims, world.status("r").phase) == (["liar"], "Waiting")
    settle(world.wait(10), restart).remove("liar").settle()
    assert (world.node("big-0"), world.status("r").phase) == ("n1", "Waiting")


@pytest.mark.parametrize(("seconds", "victims"), [(440, ["low"]), (441, [])])
def test_a_preemptor_may_borrow_booked_room_if_it_ends_in_time_after_its_victim(seconds, victims):
    world = World(node("n1", 4), work("low", 4, 400, node="n1"), booking("r", 4, 500)).settle()
    assert world.add(work("high", 4, seconds, priority=1)).settle().victims == victims


def test_nobody_is_evicted_where_booked_room_is_being_released_anyway():
    pods = work("going", 2, 400, node="n1"), work("low", 2, 400, node="n1")
    world = World(node("n1", 4), *pods, booking("r", 4, 500)).settle().terminate("going")
    world.add(work("high", 2, 100, priority=1)).settle()
    assert (world.report("high").reason, world.victims) == ("Pipelined", [])
