"""Which pods make a job, its position, and its expected start."""

from dataclasses import replace

import pytest

from berth.explain import jobs, starts
from berth.model.settings import Settings
from berth.model.times import NEVER, timestamp
from berth.replay import synthetic, teams
from berth.replay.simulation import Simulation
from tests import devices, workloads
from tests.groups import in_queue, members, volcano_group
from tests.objects import (
    claim,
    gang,
    maintenance_window,
    node,
    pod,
    queue,
    reservation,
    storage_class,
)
from tests.unit.explain.test_explain import listed
from tests.workloads import owned
from tests.world import START, World

HOUR = 3600


def runs_for(hours):
    return {"berth.dev/expected-runtime": f"{hours}h"}


def timed(name, cpu, hours, **options):
    return pod(name, cpu, annotations=runs_for(hours), **options)


def forecast(ledger, arrivals=None):
    grouped = jobs.group(ledger, ledger.pods, arrivals or {})
    line = list(grouped.line().values())
    found = starts.StartForecast(ledger, ledger.settings, line, arrivals or {}, ledger.now)
    for _ in found.steps(lambda: True):
        pass
    jobs.set_starts(line, found.starts)
    return jobs.in_display_order(grouped.views())


def places(world):
    """By name, each waiting job's position and the hours until its start."""
    found = (job for job in forecast(listed(world.settle())) if job.place)
    return {e.name: (e.place.position, (e.place.start - world.now) / HOUR) for e in found}


def test_a_job_is_a_gang_a_workloads_pods_or_a_lone_pod():
    web = [pod(f"web-1f-{n}", 1, labels={"pod-template-hash": "1f"}) for n in "ab"]
    world = World(node("a", 64), gangs={"infer": ["JobSet", "LeaderWorkerSet"]})
    world.add(pod("lone", 1), *gang("g", 2, 1), pod("done", 1))
    world.add(*(owned(each, "apps/v1", "ReplicaSet", "web-1f") for each in web))
    world.add(volcano_group("v", 2), *members("volcano", "v", 2, 1))
    world.add(workloads.job("sweep", 2, 2), *workloads.job_pods("sweep", range(2), 1))
    world.add(workloads.job_set("set", workloads.replicated("w", 2, 1, 1)))
    world.add(*workloads.job_set_pods("set", "w", range(2), range(1), 1))
    world.add(workloads.leader_worker_set("llm", 2))
    world.add(*(p for group in (0, 1) for p in workloads.lws_pods("llm", group, 2, range(2), 1)))
    world.settle().change("done", phase="Succeeded")
    assert {(e.kind, e.name): len(e.running) for e in forecast(listed(world))} == {
        ("Pod", "lone"): 1,
        ("Gang", "g"): 2,
        ("Deployment", "web"): 2,
        ("PodGroup", "v"): 2,
        ("Job", "sweep"): 2,
        ("JobSet", "set"): 2,
        ("LeaderWorkerSet", "llm-0"): 2,
        ("LeaderWorkerSet", "llm-1"): 2,
    }


def test_every_job_in_line_gets_a_start_by_priority_and_then_age():
    world = World(node("a", 4), timed("now", 4, 1)).settle()
    world.add(timed("first", 4, 2), *gang("second", 2, 2, annotations=runs_for(3))).wait(HOUR / 2)
    world.add(timed("last", 4, 1), timed("urgent", 4, 5, priority=9, preemptionPolicy="Never"))
    expected = {"urgent": (1, 0.5), "first": (2, 5.5), "second": (3, 7.5), "last": (4, 10.5)}
    assert places(world) == expected


def test_a_job_behind_one_with_no_run_time_has_no_start():
    world = World(node("a", 4), timed("now", 4, 1)).settle()
    world.add(pod("open-ended", 4), timed("after", 4, 1), pod("vast", 99))
    assert places(world) == {"open-ended": (1, 1), "after": (2, NEVER), "vast": (3, NEVER)}


def test_nothing_is_expected_of_a_pod_that_has_outrun_its_time():
    world = World(node("a", 4), timed("late", 4, 1)).settle().add(pod("next", 4))
    assert starts.has_known_changes(world.settle().ledger)
    assert places(world.wait(HOUR + 31)) == {"next": (1, NEVER)}
    assert not starts.has_known_changes(world.ledger)


def test_a_job_that_no_room_would_start_is_in_no_line():
    world = World(node("a", 1), pod("full", 1), queue("closed", namespaces=["other"])).settle()
    world.add(pod("lost", 1, **in_queue("nowhere")), pod("out", 1, **in_queue("closed")))
    world.add(pod("gated", 1, schedulingGates=[{"name": "g"}]), pod("plain", 1))
    assert places(world) == {"plain": (1, NEVER)}
    assert {e.name: e.reason for e in forecast(listed(world))}["lost"] == "QueueNotFound"


def test_positions_count_by_queue_and_a_limit_delays_only_its_own():
    world = World(node("a", 8), queue("small", limit={"cpu": "2"}))
    world.add(*(timed(f"s{n}", 2, 1, **in_queue("small")) for n in range(3)))
    world.add(timed("d0", 6, 4), timed("d1", 6, 1))
    assert places(world) == {"s1": (1, 1), "s2": (2, 2), "d1": (1, 4)}


@pytest.mark.parametrize(
    "obstacle",
    [
        reservation("r", 4, ttl="2h"),
        maintenance_window("w", timestamp(START), "2h", **{"kubernetes.io/hostname": "a"}),
    ],
    ids=["reservation", "window"],
)
def test_a_start_may_follow_from_an_end_that_is_no_pods(obstacle):
    world = World(node("a", 4), obstacle).settle().add(pod("p", 4))
    assert places(world) == {"p": (1, 2)}


def test_a_victim_is_replaced_and_takes_its_turn():
    victim = owned(timed("low", 4, 9, priority=1, grace=0), "batch/v1", "Job", "low")
    world = World(node("a", 4), queue("default", minRuntime="1h"), victim).settle()
    world.add(timed("high", 4, 2, priority=2), timed("lowest", 4, 1))
    assert places(world) == {"high": (1, 1), "lowest": (2, 1 + 2 + 9)}


def test_devices_and_volumes_pass_from_one_job_to_the_next():
    world = World(node("a", 8), devices.gpu_class(), devices.gpu_slice("a"), storage_class("c"))
    world.add(devices.claim_template("one", devices.request()), claim("data", "c"))
    for name, claims in (("now", []), ("next", ["data"]), ("last", [])):
        world.add(devices.using(timed(name, 1, 1, claims=claims), templates=["one"])).settle()
    assert places(world) == {"next": (1, 1), "last": (2, 2)}


def test_room_for_the_members_that_a_leader_will_bring_stays_taken():
    world = World(node("a", 8), volcano_group("spark", 1, minResources={"cpu": "8"}))
    world.add(*members("volcano", "spark", 1, 1, activeDeadlineSeconds=2 * HOUR)).settle()
    world.add(timed("other", 4, 1))
    ((position, hours),) = places(world).values()
    assert (position, hours) == (1, 2)


def test_a_jobs_later_pods_come_before_a_lower_priority():
    sweep = workloads.job_pods("sweep", [0], 4, priority=5, activeDeadlineSeconds=HOUR)
    world = World(node("a", 4), workloads.job("sweep", 1, 3), *sweep).settle()
    assert places(world.add(timed("low", 4, 1))) == {"low": (1, 3)}


def steps_and_starts(world, *, coarse):
    ledger = listed(world.settle())
    line = list(jobs.group(ledger, ledger.pods, {}).line().values())
    found = starts.StartForecast(ledger, ledger.settings, line, {}, ledger.now)
    if coarse:
        found.coarsen()
    count = sum(1 for _ in found.steps(lambda: True))
    return count, sorted((each - world.now) / HOUR for each in found.starts.values())


def test_a_hold_that_is_given_up_each_hour_does_not_take_a_month_of_steps():
    world = World(node("a", 4), node("b", 4), pod("stays", 1, node="a")).settle()
    world.add(timed("month", 4, 720)).settle().add(*gang("never", 2, 4)).wait(600)
    count, _ = steps_and_starts(world, coarse=False)
    assert count < 1000


def test_a_coarse_forecast_is_late_by_a_few_percent_at_most_and_takes_far_fewer_steps():
    world = World(
        node("a", 100), *(timed(f"now-{n}", 1, 10 + n / 100) for n in range(100))
    ).settle()
    world.add(*(pod(f"next-{n}", 1) for n in range(100)))
    (many, exact), (few, coarse) = (steps_and_starts(world, coarse=each) for each in (False, True))
    assert all(a <= b <= 1.03 * a for a, b in zip(exact, coarse, strict=True))
    assert (len(exact), few < many - 100) == (100, True)


def test_only_the_fronts_of_the_queues_take_part(monkeypatch):
    monkeypatch.setattr(starts, "MOST_PODS", 2)
    world = World(node("a", 4), queue("b"), timed("now", 4, 1)).settle()
    world.add(timed("a0", 4, 1), timed("a1", 4, 1), timed("b0", 4, 1, **in_queue("b")))
    assert {name for name, (_, hours) in places(world).items() if hours != NEVER} == {"a0", "b0"}


def crowded(workload, count):
    """The first jobs and some gangs, arriving eight times as fast, so that a long line forms."""
    first = sorted(workload.jobs, key=lambda job: job.submitted)[:count]
    gangs = [job for job in workload.jobs if len(job.members) > 2 and job not in first][:2]
    last = first[-1].submitted
    chosen = (replace(e, submitted=min(e.submitted, last) // 8) for e in (*gangs, *first))
    return replace(workload, jobs=tuple(chosen))


@pytest.mark.parametrize(
    "workload",
    [crowded(synthetic.mix(1), 130), *(crowded(teams.week(seed), 90) for seed in (1, 3))],
    ids=lambda workload: workload.name,
)
def test_in_a_replay_with_no_later_arrivals_each_job_starts_when_it_was_expected_to(workload):
    replay = Simulation(workload, Settings())
    replay.run(until=max(job.submitted for job in workload.jobs) + 10)
    infos = replay.scheduler.context.queue.infos
    found = forecast(replay.ledger, {uid: info.arrival for uid, info in infos.items()})
    line = [(replay.cluster.runs[e.waiting[0].uid], e.place.start) for e in found if e.place]
    replay.run()
    assert len(line) > 20
    assert [run.start for run, _ in line] == pytest.approx(
        [start for _, start in line], abs=1, rel=0
    )
