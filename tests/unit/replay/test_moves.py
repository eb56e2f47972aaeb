"""Moves in a replay, and the figures that measure them."""

from dataclasses import replace

import pytest
import yaml

from berth.model.settings import Settings
from berth.replay import traces
from berth.replay.simulation import simulate
from berth.replay.workload import Workload
from tests.objects import queue
from tests.unit.replay.command import HEADER, NODES, row

TWO_NODES = f"{NODES}n2,64000,262144,4,V100\n"
# Once the fillers have ended, each node has one small job, and neither has room for the big one.
SCATTERED = (
    f"{HEADER},queue,gang\n"
    "filler,1,1,3,0,600,a,\n"
    "old,1,1,1,1,36001,a,\n"
    "filler,1,1,3,2,600,a,\n"
    "young,1,1,1,30,36030,a,\n"
    "big,1,1,4,3600,7200,a,\n"
)


def runs_of(jobs):
    nodes = traces.nodes("nodes", TWO_NODES.encode())
    workload = Workload("test", nodes, jobs).movable()
    return simulate(workload, Settings(), in_order=False, finished=lambda: None)


def test_the_replacement_takes_its_destination_and_starts_from_nothing():
    *_, moved, big, again = runs_of(traces.jobs("jobs", SCATTERED.encode()))
    assert (moved.job.name, moved.end) == ("young", 3630)
    assert (big.node, big.start) == (moved.node, 3630)
    assert (again.job, again.node) == (moved.job, moved.moved_to)
    assert (again.start, again.end) == (3630, 3630 + 36000)


def test_a_higher_priority_cannot_take_the_destination():
    jobs = traces.jobs("jobs", SCATTERED.encode())
    rival = replace(jobs[0], name="rival", submitted=3610, priority=1)
    runs = runs_of((*(replace(each, priority=1) for each in jobs), rival))
    moved, again = (run for run in runs if run.job.name == "young")
    assert (again.node, again.start) == (moved.moved_to, moved.end)


def test_the_column_with_moves_is_in_the_table_and_on_the_page(replay, tmp_path):
    result = replay("--moves", nodes=TWO_NODES, jobs=SCATTERED)
    page = (tmp_path / "replay.html").read_text(encoding="utf-8")
    expected = {
        "Evictions": ["0", "1"],
        "GPU-hours lost to them": ["0.0", "1.0"],
        "Lost, as a share of the work": ["0.00%", "4.00%"],
        "Moves": ["0", "1"],
        "Median wait, 1 GPU": ["0s", "30m"],
    }
    for label, (without, with_moves) in expected.items():
        assert row(result, label) == [without, with_moves]
        assert f"{label}</th><td>{without}</td><td>{with_moves}</td>" in page
    assert '<th scope="col">Berth, moves</th>' in page


def test_each_configuration_gets_a_column_with_moves(replay, tmp_path):
    (tmp_path / "off").write_text("defragmentation: {maxMoves: 0}")
    result = replay("--moves", "--config", "off", config="", nodes=TWO_NODES, jobs=SCATTERED)
    assert row(result, "Moves") == ["0", "0", "0", "1"]


@pytest.mark.parametrize(("movable", "moves"), [(True, ["1", "1"]), (False, ["0", "1"])])
def test_a_queue_can_opt_in(replay, movable, moves):
    queues = yaml.safe_dump(queue("a", movable=movable))
    assert row(replay("--moves", nodes=TWO_NODES, jobs=SCATTERED, queues=queues), "Moves") == moves


def test_a_gang_is_not_moved():
    jobs = traces.jobs("jobs", SCATTERED.encode())
    helper = jobs[0].members[0]._replace(gpus=0)
    gangs = tuple(replace(each, members=(*each.members, helper)) for each in jobs)
    assert not any(run.evicted for run in runs_of(gangs))


def test_jobs_that_overrun_take_turns_and_keep_their_progress(replay):
    jobs = f"{HEADER},queue\none,1,1,4,0,9000,a\ntwo,1,1,4,0,9000,a\n"
    result = replay(jobs=jobs, queues=yaml.safe_dump(queue("a", maxRuntime="1h")))
    assert row(result, "Evictions") == ["4"]
    assert row(result, "GPU-hours lost to them") == ["0.0"]
    assert row(result, "Wait, 3-4 GPUs (2)") == ["2.3h", "/", "2.5h"]


def test_the_median_is_not_the_mean(replay):
    result = replay(jobs=f"{HEADER}\na,1,1,4,0,60\nb,1,1,4,0,1680\nc,1,1,4,0,1\n")
    assert row(result, "Wait, 3-4 GPUs (3)") == ["10m", "/", "29m"]
    assert row(result, "Median wait, 3-4 GPUs") == ["1m"]


def test_jobs_that_take_no_time_lose_no_share(replay):
    assert row(replay(jobs=f"{HEADER}\na,1,1,4,0,0\n"), "Lost, as a share of the work") == ["0.00%"]


def test_moves_are_refused_with_shares(replay):
    result = replay("--moves", "--shares")
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
    assert "either --moves or --shares" in result.stderr
