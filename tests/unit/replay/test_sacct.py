"""Reading the output of Slurm's sacct."""

import pytest

from berth.model.times import NEVER, parse_instant
from berth.replay import traces
from berth.replay.sacct_rows import COMMAND
from berth.replay.tables import TableError
from berth.replay.workload import Job, Member
from tests.unit.replay.command import row

NINE = parse_instant("2027-01-04T09:00:00Z")
RECORD = {
    "JobID": "7",
    "JobName": "train",
    "Account": "vision",
    "State": "COMPLETED",
    "Submit": "2027-01-04T09:00:00",
    "Start": "2027-01-04T09:10:00",
    "End": "2027-01-04T10:10:00",
    "Timelimit": "1-00:00:00",
    "NNodes": "1",
    "ReqTRES": "billing=4,cpu=4,gres/gpu=2,mem=16G,node=1",
    "AllocTRES": "billing=4,cpu=4,gres/gpu:v100=2,gres/gpu=2,mem=16G,node=1",
}
WAITING = {"State": "PENDING", "Start": "Unknown", "End": "Unknown", "AllocTRES": ""}
TRAIN = Job("7 (train)", (Member(4000, 16384, 2),), NINE, 3600, 86400, "vision")


def text(*changes, without=(), end="\n"):
    records = [RECORD | each for each in changes or [{}]]
    names = [name for name in records[0] if name not in without]
    lines = [names, *([each[name] for name in names] for each in records)]
    return "".join("|".join(line) + end for line in lines)


def read(*changes, **options):
    return traces.history("sacct.txt", text(*changes, **options).encode())


def job(without=(), **changes):
    [found] = read(changes, without=without).jobs
    return found


def test_a_job_and_its_recorded_wait_without_its_steps():
    steps = ({"JobID": f"7.{each}", "Timelimit": ""} for each in ("batch", "extern", "0", "0+1"))
    history = read({}, *steps)
    assert history == ((TRAIN,), (), ())
    assert history.jobs[0].recorded_wait == 600


@pytest.mark.parametrize(
    "data",
    [
        text(end="|\n").encode(),
        text(end="\r\n").encode("utf-16"),
        "".join("|".join(e.split("|")[::-1]) + "\n" for e in text().splitlines()).encode(),
        "".join('"' + e.replace("|", '","') + '"\n' for e in text().splitlines()).encode(),
        f"$ sacct -P --format JobID,Submit\n{text()}{text()}".encode(),
        text({"Submit": "1799053200", "Start": "1799053800", "End": "1799057400"}).encode(),
        text({"Elapsed": "01:00:00"}, without=["End"]).encode(),
        text({"ElapsedRaw": "3600", "TimelimitRaw": "1440"}, without=["Timelimit"]).encode(),
        text().replace("JobID", "JobIDRaw").encode(),
        text(without=["AllocTRES"]).encode(),
    ],
)
def test_other_forms_read_the_same(data):
    assert traces.history("sacct.txt", data).jobs == (TRAIN,)


@pytest.mark.parametrize("name", ["a|b", "|a||", '"quote', 'x|"y|z"'])
@pytest.mark.parametrize("end", ["\n", "|\n"])
def test_a_name_may_hold_the_separator(name, end):
    [found] = read({"JobName": name, "Constraints": "a100|h100"}, end=end).jobs
    assert (found.name, found.queue, found.members) == (f"7 ({name})", "vision", TRAIN.members)


@pytest.mark.parametrize(
    ("tres", "more", "members"),
    [
        ("cpu=64,gres/gpu=16,mem=1.50T,node=2", {}, [(32000, 786432, 8)] * 2),
        ("cpu=3,gres/gpu=3,mem=500M", {"NNodes": "2"}, [(1500, 250, 2), (1500, 250, 1)]),
        ("cpu=1,gres/gpu:a100=2,gres/gpumem=9G,mem=2048K", {}, [(1000, 2, 2, {"a100"})]),
        ("cpu=1,gres/gpu:A100=2,gres/gpu=2,mem=900", {}, [(1000, 900, 2, {"a100"})]),
        ("cpu=2K", {"NNodes": "1K"}, [(2000, 0, 0)] * 1024),
        ("cpu=4,node=2", {"ReqMem": "2Gc"}, [(2000, 4096, 0)] * 2),
        ("cpu=4,node=2", {"ReqMem": "500Mn"}, [(2000, 500, 0)] * 2),
    ],
)
def test_a_pod_for_each_node(tres, more, members):
    found = job(["ReqTRES"], AllocTRES=tres, **more)
    assert found.members == tuple(Member(*each) for each in members)


def test_the_model_is_the_one_that_was_asked_for():
    assert job(ReqTRES="cpu=1,gres/gpu:v100=2").members == (Member(4000, 16384, 2, {"v100"}),)


@pytest.mark.parametrize(
    ("limit", "stated"),
    [
        ("2-03:04:05", 183845),
        ("02:00:00", 7200),
        ("59:00", 3600),
        *((each, NEVER) for each in ("UNLIMITED", "Partition_Limit", "INVALID", "")),
    ],
)
def test_the_time_limit_is_the_stated_run_time(limit, stated):
    assert job(Timelimit=limit).stated == stated


def test_a_dependency_delays_the_arrival():
    found = job(Eligible="2027-01-04T09:09:00")
    assert (found.submitted, found.recorded_wait) == (NINE + 540, 60)


def test_a_running_job_is_replayed_for_as_long_as_it_has_run():
    running = {"JobID": "8", "State": "RUNNING", "Start": "2027-01-04T10:00:00", "End": "Unknown"}
    history = read({}, running)
    assert [each.duration for each in history.jobs] == [3600, 600]
    assert history.notes[0].startswith("Jobs that were still running")
    assert job(**running, Elapsed="1-00:00:01").duration == 86401


def test_jobs_that_never_started_are_counted():
    cancelled = WAITING | {"State": "CANCELLED by 1000", "End": RECORD["End"]}
    history = read(
        {"JobID": "12_1"},
        WAITING | {"JobID": "12_[3-9%2]"},
        WAITING | {"JobID": "13_[1,4-10:3]"},
        cancelled | {"JobID": "14", "Start": "None"},
        cancelled | {"JobID": "15", "Start": RECORD["End"]},
    )
    assert [each.name for each in history.jobs] == ["12_1 (train)"]
    pending = "Never started (still pending)"
    gone = "Never started (cancelled while waiting)"
    found = [(each.cause, each.jobs) for each in history.left_out]
    assert found == [(pending, 7), (pending, 4), (gone, 1), (gone, 1)]


def test_a_heterogeneous_job_is_one_gang():
    [found] = read({"JobID": "7+0"}, {"JobID": "7+1", "AllocTRES": "cpu=2,node=2"}).jobs
    assert found.members == (*TRAIN.members, *[Member(1000, 0, 0)] * 2)


def test_each_run_of_a_requeued_job_counts_and_an_overlap_does_not():
    second = {"Start": "2027-01-04T10:30:00", "End": "2027-01-04T11:00:00"}
    earlier_export = second | {"State": "RUNNING", "End": "Unknown"}
    history = read(WAITING, {"State": "REQUEUED"}, earlier_export, second, earlier_export)
    found = [(each.submitted - NINE, each.duration, each.recorded_wait) for each in history.jobs]
    assert (found, history.left_out) == ([(0, 3600, 600), (4200, 1800, 1200)], ())


def test_what_is_not_replayed_is_noted():
    notes = read({"AllocTRES": "cpu=1,gres/shard=2"}, without=["Account", "Timelimit"]).notes
    assert [word in " ".join(notes) for word in ("Account", "Timelimit", "shard: 1")] == [True] * 3


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (text(without=["Submit", "End"]), f"has no column named Submit, End. Run: {COMMAND}"),
        (text(without=["ReqTRES", "AllocTRES"]), f"named AllocTRES. Run: {COMMAND}"),
        ("JobID    JobName\n-------- -------\n7        train\n", f"--parsable2. Run: {COMMAND}"),
        (text().partition("\n")[2], f"with no header. Run: {COMMAND}"),
        (text().partition("\n")[0], "has no jobs"),
        (text()[:-130], "row 2: it has 7 cells, and the header has 11"),
        (text({"Account": "a|b"}, without=["JobName"]), "row 2: it has more cells"),
        (text({"Start": "Ystday 09:10"}), "row 2, column Start: 'Ystday 09:10' is not a time"),
        (text({"End": "2027-01-04T09:05:00"}), "column End: it is before Start"),
        (text({"Timelimit": "soon"}), "column Timelimit: 'soon' is not a duration"),
        (text({"AllocTRES": "cpu=many"}), "column AllocTRES: 'many' is not an amount"),
        (text({"AllocTRES": "node=1M"}), "at most 10000 pods"),
        (text({"JobID": "Total"}), "'Total' is not the id of a job"),
    ],
)
def test_a_fault_is_named(data, message):
    with pytest.raises(TableError) as caught:
        traces.history("sacct.txt", data.encode())
    assert message in str(caught.value)


def test_the_command_shows_recorded_waits_and_what_it_left_out(replay, tmp_path):
    second = {"JobID": "8", "AllocTRES": "cpu=1,gres/gpu=4"}
    result = replay(jobs=text({}, second, WAITING | {"JobID": "9_[0-9]", "JobName": "<i>"}))
    assert "Left out: 10 of 12 jobs." in result.stdout
    assert " ".join(row(result, "All jobs (2)")) == "10m / 10m / 10m 30m / 30m / 1.0h"
    page = (tmp_path / "replay.html").read_text(encoding="utf-8")
    assert "All jobs (2)</th><td>10m / 10m / 10m</td><td>30m / 30m / 1.0h</td>" in page
    assert "such as 9_[0-9] (&lt;i&gt;)." in page


def test_a_quote_that_never_closes_in_a_long_export():
    history = read({"JobName": '"my'}, *({"JobID": str(each)} for each in range(8, 808)))
    assert (len(history.jobs), history.jobs[0].name) == (801, '7 ("my)')
