"""Times, counts and racks in CSV; why a job is left out; and the hours by team and model."""

import pytest
import yaml

from berth.model.settings import Settings
from berth.model.times import parse_instant
from berth.replay import traces
from berth.replay.simulation import Simulation, simulate
from berth.replay.tables import TableError
from berth.replay.workload import Workload
from tests.objects import queue
from tests.unit.replay.command import HEADER, row

RACKS = (
    "sn,cpu_milli,memory_mib,gpu,model,rack\n"
    "a1,8000,1024,4,V100,A\nb1,8000,1024,4,V100,B\nb2,8000,1024,4,V100,B\nc1,8000,1024,2,T4,C\n"
)
PLAIN = "sn,cpu_milli,memory_mib,gpu\nn1,8000,1024,4\nn2,8000,1024,4\n"


def jobs(columns, *rows):
    return traces.jobs("jobs", "\n".join([f"{HEADER},{columns}", *rows]).encode())


def workload(listed):
    return Workload("test", traces.nodes("nodes", RACKS.encode()), listed)


@pytest.mark.parametrize(
    ("submitted", "ended"),
    [
        ("2027-01-04T00:00:00Z", "2027-01-04T03:00:00+02:00"),
        ("2027-01-04 00:00:00 UTC", "2027-01-04t01:00:00.000z"),
        ("2027-01-04", "2027-01-04 01:00"),
    ],
)
def test_iso_times(submitted, ended):
    [job] = jobs("queue", f"j,1,1,1,{submitted},{ended},")
    assert (job.submitted, job.duration) == (parse_instant("2027-01-04T00:00:00Z"), 3600)


def test_a_spreadsheets_day_numbers_are_remarked_on(replay):
    assert "spreadsheet's days" in replay(jobs=f"{HEADER}\nj,1,1,1,46401.375,46401.5").stdout
    assert "spreadsheet's days" not in replay(jobs=f"{HEADER}\nj,1,1,1,46401,46402").stdout


def test_other_names_of_columns_yield_to_the_usual_ones():
    other = "name,cpu_milli,memory_mib,num_gpu,Submit time,End time,start,team,count,one_rack\n"
    usual = jobs("scheduled_time,queue,pods,same_rack,team,track", "j,1,1,1,0,9,2,a,3,yes,b,c")
    assert traces.jobs("jobs", f"{other}j,1,1,1,0,9,2,a,3,1".encode()) == usual
    assert (len(usual[0].members), usual[0].duration, usual[0].recorded_wait) == (3, 7, 2)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("01/02/2027 09:00,9,,", "creation_time: '01/02/2027 09:00' is not a time such as"),
        ("2027-01-04T09:00Z,2027-01-04T10:00,,", "without a zone, but the first is a time with"),
        ("0,2027-01-04T10:00,,", "but the first is a number of seconds"),
        ("0,9,0,", "column replicas: 0 is not between 1 and"),
        ("0,9,99999999,", "at most 10000 pods"),
        ("0,9,2,maybe", "'maybe' is not yes, no or preferred"),
    ],
)
def test_a_bad_time_count_or_rack_is_named(cells, message):
    with pytest.raises(TableError) as caught:
        jobs("replicas,same_rack", f"j,1,1,1,{cells}")
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("cell", "start"), [("", 10), ("preferred", 10), ("true", 100), ("b", 100)]
)
def test_a_gang_waits_for_a_whole_rack(cell, start):
    listed = jobs("pods,rack", "first,1,1,4,0,100,1,B", f"gang,1,1,4,10,20,2,{cell}")
    _, gang = simulate(workload(listed), Settings(), in_order=False, finished=lambda: None)
    racks = {node[0] for node, _ in gang.placed}
    assert (gang.start, racks) == (start, {"b"} if start == 100 else {"a", "b"})


def test_a_simulation_can_be_stopped_and_taken_up():
    simulation = Simulation(
        workload(jobs("pods", "a,1,1,4,0,100,3", "b,1,1,4,10,20,2")), Settings()
    )
    simulation.run(until=50)
    waiting = [pod for pod in simulation.ledger.pods if pod.pending]
    assert simulation.ledger.now == simulation.origin + 50
    assert [simulation.cluster.runs[pod.uid].job.name for pod in waiting] == ["b", "b"]
    assert {pod.controller.kind for pod in waiting} == {"Job"}
    simulation.run()
    assert [(run.start, run.end) for run in simulation.runs()] == [(0, 100), (100, 110)]


@pytest.mark.parametrize(
    ("nodes", "cells", "cause"),
    [
        (PLAIN, "1,V100,,,", "Names a GPU model, but the node list has no model column"),
        (RACKS, "1,H100|A10,,,", "Needs model a10 or h100, which no node has (they have t4, v100)"),
        (RACKS, "5,,,,", "Too large for any node (nvidia.com/gpu)"),
        (RACKS, "4,T4,,,", "Too large for any node of its model (nvidia.com/gpu)"),
        (RACKS, "4,,4,,", "A gang that is larger than all the nodes"),
        (RACKS, "4,,4,yes,", "A gang that is larger than all the nodes"),
        (RACKS, "4,,3,yes,", "Must stay in one rack, and no rack is large enough"),
        (PLAIN, "4,,2,yes,", "Must stay in one rack, but the node list has no rack column"),
        (RACKS, "1,,,Z,", "Needs rack z, which no node is in"),
        (RACKS, "2,,,,small", "Over the limit of queue small"),
        (RACKS, "1,,2,,small", "Over the limit of queue small"),
    ],
)
def test_a_job_is_left_out_for_its_true_cause(replay, nodes, cells, cause):
    header = (
        "name,cpu_milli,memory_mib,creation_time,deletion_time,num_gpu,gpu_spec,pods,rack,queue"
    )
    listed = f"{header}\nfine,1,1,0,9,1,,,,\nx,1,1,0,9,{cells}\ny,1,1,0,9,{cells}\n"
    limit = yaml.safe_dump(queue("small", limit={"nvidia.com/gpu": 1}))
    lines = replay(nodes=nodes, jobs=listed, queues=limit).stdout.splitlines()
    line = lines[lines.index("Left out: 2 of 3 jobs.") + 1].strip()
    assert line.startswith(cause)
    assert line.endswith(": 2, such as x, y.")


def test_models_can_be_ignored_where_the_nodes_have_none(replay):
    listed = f"{HEADER},gpu_spec,gpu_milli\nj,1,1,1,0,9,V100,\n"
    assert "no model column" in replay(nodes=PLAIN, jobs=listed).stderr
    assert "no model column" in replay("--shares", nodes=PLAIN, jobs=listed).stderr
    assert "Jobs: 1." in replay("--any-model", nodes=PLAIN, jobs=listed).stdout


def test_a_job_that_only_one_configuration_strands_is_counted(replay, tmp_path):
    (tmp_path / "all").write_text("{}")
    result = replay("--config", "all", config="nodeSelector: pool=none")
    assert row(result, "Never started") == ["0", "2"]


def test_the_page_has_hours_by_team_and_model(replay, tmp_path):
    rows = "a,1,1,2,0,3600,x,T4,1", "b,1,1,4,0,1800,x,V100,1", "c,1,1,4,0,3600,y,V100,2"
    replay(nodes=RACKS, jobs="\n".join([f"{HEADER},queue,gpu_spec,pods", *rows]))
    page = (tmp_path / "replay.html").read_text(encoding="utf-8")
    expected = {"x, t4": 2, "x, v100": 2, "y, v100": 8, "All teams, v100": 10, "In all": 12}
    for label, hours in expected.items():
        assert f"{label}</th><td>{hours:.1f}</td>" in page
