"""`berth replay`: reading lists, the simulation, its figures and its page."""

import codecs
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from berth.model.settings import Settings
from berth.model.times import NEVER
from berth.replay import synthetic, traces
from berth.replay.comparison import Comparison, Outcome, policies
from berth.replay.simulation import simulate, without_misfits
from berth.replay.tables import TableError
from berth.replay.workload import GPU, Job, Member, Workload, node
from tests.unit.replay.command import HEADER, JOBS, NODES, row


def job(name, gpus, submitted, duration, **fields):
    fields = {"stated": duration} | fields
    return Job(name, (Member(1000, 1, gpus),), submitted, duration, **fields)


def replayed(*jobs, policy="Berth"):
    workload = Workload("test", (node("n1", 64000, 1024, 4, "v100"),), jobs)
    every = policies({"Berth": Settings()}, baselines=True, overstate=1)
    [chosen] = (each for each in every if each.name == policy)
    runs = simulate(workload, chosen.settings, in_order=chosen.in_order, finished=lambda: None)
    return Comparison(workload, [], [Outcome(policy, runs)])


def starts(comparison):
    return {run.job.name: run.start for run in comparison.outcomes[0].runs}


def figures(comparison):
    return dict(comparison.table()[1:])


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("No holds", {"big": 2700, "short": 400, "long": 700}),
        ("Strict order", {"big": 1000, "short": 1500, "long": 1500}),
        ("Berth", {"big": 1000, "short": 400, "long": 1500}),
    ],
)
def test_the_three_policies(policy, expected):
    jobs = job("big", 4, 10, 500), job("short", 2, 400, 100), job("long", 2, 700, 2000)
    assert starts(replayed(job("old", 2, 0, 1000), *jobs, policy=policy)) == {"old": 0} | expected


def test_an_evicted_job_starts_again_and_its_lost_work_is_counted():
    comparison = replayed(job("low", 4, 0, 3600), job("high", 2, 1770, 1800, priority=1))
    assert starts(comparison) == {"high": 1800, "low": 3600}
    assert figures(comparison) == {
        "GPU utilisation": "100.0%",
        "Backfilled": "0",
        "Evictions": "1",
        "GPU-hours lost to them": "2.0",
        "Lost, as a share of the work": "40.00%",
        "Moves": "0",
        "Wait, 2 GPUs (1)": "30s / 30s",
        "Wait, 3-4 GPUs (1)": "1.0h / 1.0h",
        "Median wait, 2 GPUs": "30s",
        "Median wait, 3-4 GPUs": "1.0h",
    }


def test_a_job_that_understates_its_run_time_is_evicted_for_the_holder():
    liar = job("liar", 2, 400, 5000, stated=100)
    comparison = replayed(job("old", 2, 0, 1000), job("big", 4, 10, 500), liar)
    assert (starts(comparison)["big"], figures(comparison)["Evictions"]) == (1030, "1")


def test_utilisation_is_measured_while_jobs_arrive():
    comparison = replayed(job("a", 2, 1000, 50), job("b", 4, 1100, 9000))
    assert figures(comparison)["GPU utilisation"] == "25.0%"


def test_jobs_that_can_never_run_are_set_aside():
    other_model = replace(job("a100", 1, 0, 1), members=(Member(1, 1, 1, frozenset(["a100"])),))
    jobs = job("huge", 5, 0, 1), other_model, job("fine", 4, 0, 1), job("too", 4, 0, 1, queue="q")
    workload = Workload("test", (node("n1", 64000, 1024, 4, "v100"),), jobs)
    kept, misfits = without_misfits(workload, Settings())
    assert (kept.jobs, misfits) == (jobs[2:], list(jobs[:2]))


def test_the_mix_is_seeded_and_saturated_and_its_gangs_need_a_quarter():
    mix = synthetic.mix(1)
    assert mix == synthetic.mix(1)
    assert mix.jobs != synthetic.mix(2).jobs
    assert sum(each.size(GPU) * each.duration for each in mix.jobs) > mix.capacity(GPU) * 48 * 3600
    assert {each.size(GPU) for each in mix.jobs if len(each.members) > 1} == {32_000}
    factors = [each.stated / each.duration for each in mix.overstated(3, seed=1).jobs]
    assert 1 <= min(factors) < 1.1
    assert 2.9 < max(factors) <= 3


def test_with_truthful_run_times_the_mix_backfills_and_evicts_nobody():
    mix = synthetic.mix(1)
    morning = replace(mix, jobs=tuple(each for each in mix.jobs if each.submitted < 6 * 3600))
    runs = simulate(morning, Settings(), in_order=False, finished=lambda: None)
    assert any(run.borrowed for run in runs)
    assert not any(run.evicted for run in runs)
    for time in {run.start for run in runs}:
        assert sum(run.job.size(GPU) for run in runs if run.start <= time < run.end) <= 128_000


def test_the_optional_columns():
    text = (
        f"{HEADER},scheduled_time,gpu_spec,gang,queue,priority,expected_runtime\n"
        "g0,1,1,8,0,150,50,A10|V100,g,team,-5,2m\n"
        "g1,1,1,8,20,170,50,,g,team,-5,90\n"
        "solo,1,1,0,30,40,,,,,,\n"
    )
    members = Member(1, 1, 8, frozenset(["a10", "v100"])), Member(1, 1, 8)
    assert traces.jobs("jobs.csv", text.encode()) == (
        Job("g", members, 20, 120, 120, "team", -5),
        Job("solo", (Member(1, 1, 0),), 30, 10, NEVER),
    )


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + JOBS.replace(",", ";").replace("\n", "\r\n").encode(),
        JOBS.replace(",", "\t").encode("utf-16"),
        JOBS.encode("cp1252"),
        JOBS.replace(HEADER, HEADER.upper().replace("_", " ")).encode(),
        JOBS.replace("\n", "\n,,,\n\n").encode(),
        f"Jobs, last week\n\n{JOBS}".replace("\n", ",,\n").encode(),
        JOBS.replace(",", ";").replace("3600", "3 600").replace("1024", "1024,00").encode(),
    ],
    ids=["semicolons", "UTF-16", "Windows", "header case", "empty rows", "title", "numbers"],
)
def test_files_from_a_spreadsheet_read_the_same(data):
    assert traces.jobs("jobs.csv", data) == traces.jobs("jobs.csv", JOBS.encode())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",2,", ",two,", ", row 3, column num_gpu: 'two' is not a plain number"),
        (",2,", ",0.5,", ", row 3, column num_gpu: 0.5 is not a whole number"),
        (",2,", ",-2,", ", row 3, column num_gpu: -2 is not between 0 and"),
        (",2,", ",,", ", row 3, column num_gpu: it is empty"),
        ("3600", "3.600", ", row 2, column deletion_time: '3.600' could be 3600 or a fraction"),
        ("660", "6", ", row 3, column deletion_time: it is before creation_time"),
        ("3600", "3,600", ", row 2: it has more cells than the header"),
        ("sécond", "Total", ", row 3, column name: this looks like a row of totals"),
        ("queue", "priorty", ", row 1: rename column priorty to priority, or remove it"),
        ("num_gpu", "gpus", " has no column named num_gpu"),
        ("queue", "name", ", row 1: there are two columns named name"),
        (JOBS, HEADER, " has no rows below its header"),
        (JOBS, "PK\0\0", " is not a text file"),
    ],
)
def test_a_bad_cell_is_named(old, new, message):
    with pytest.raises(TableError) as caught:
        traces.jobs("jobs.csv", JOBS.replace(old, new).encode())
    assert str(caught.value).startswith(f"jobs.csv{message}")


def test_two_configurations_side_by_side_with_entitlements(replay, tmp_path):
    (tmp_path / "gentle").write_text("preemption: {enabled: false}")
    queues = "{apiVersion: berth.dev/v1alpha1, kind: Queue, metadata: {name: b}, spec: SPEC}"
    entitled = queues.replace("SPEC", "{deserved: {nvidia.com/gpu: 2}, namespaces: [b]}")
    assert row(replay("--config", "gentle", config="", queues=entitled), "Evictions") == ["0", "1"]
    limited = replay(queues=queues.replace("SPEC", "{limit: {nvidia.com/gpu: 1}}"))
    assert "such as sécond" in limited.stdout


def test_the_page_escapes_all_text_and_fetches_nothing(replay, tmp_path):
    result = replay(jobs=JOBS.replace("first", "<b>&\x1b[2J").replace(",b\n", ",<script>\n"))
    page = (tmp_path / "replay.html").read_text(encoding="utf-8")
    assert row(result, "Wait, queue <script> (1)")
    assert not any(text in page for text in ("<script", "<b>", "src=", "href=", "url("))
    picture = ElementTree.fromstring(page[page.index("<svg") : page.index("</svg>") + 6])
    assert any(text.startswith("<b>&") for text in picture.itertext())


@pytest.mark.parametrize(
    ("arguments", "files", "message"),
    [
        ((), {"nodes": NODES + "n1,1,1,1,\n"}, "nodes, row 3, column sn: n1 is listed twice"),
        ((), {"nodes": NODES.replace(",4,", ",1,")}, "no job of jobs fits"),
        ((), {"config": "starvation: {holdAfter: soon}"}, "starvation.holdAfter"),
        ((), {"queues": "just text"}, "not a valid manifest"),
        (("--html", "jobs"), {}, "would overwrite jobs"),
        (("--html", "nowhere/page.html"), {}, "there is no folder nowhere"),
        (("--from-cluster",), {}, "--from-cluster takes no --nodes"),
        (("--context", "prod"), {}, "need --from-cluster"),
        (("--assume-runtime", "1h"), {}, "--assume-runtime needs --from-cluster"),
        (("--mix", "teams"), {}, "either --mix or the lists"),
        (("--seeds", "2"), {}, "--seeds is for the synthetic mix"),
    ],
)
def test_bad_input_ends_with_one_line(replay, arguments, files, message):
    result = replay(*arguments, **files)
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
    assert message in result.stderr
