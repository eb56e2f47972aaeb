"""`berth replay --shares`: filling a cluster with pods that share GPUs."""

import pytest
from typer.testing import CliRunner

from berth.cli.main import app
from berth.model.settings import Settings
from berth.replay import shares
from berth.replay.workload import Member, node
from tests.unit.replay.command import row

NODES = "sn,cpu_milli,memory_mib,gpu,model\nn1,8000,1024,2,V100\n"
HEADER = "name,cpu_milli,memory_mib,num_gpu,gpu_milli\n"
PODS = HEADER + "a,1,1,1,500\nb,1,1,1,700\nc,1,1,1,300\nd,1,1,1,500\ne,1,1,0,0\n"
RULES = {
    "first fit": lambda nodes: shares.Baseline(nodes, best=False),
    "best fit": lambda nodes: shares.Baseline(nodes, best=True),
    "berth": lambda nodes: shares.Cycle(nodes, Settings()),
}


def pod(share=1000, gpus=1, cpu=1, models=()):
    return Member(cpu * 1000, 1, gpus, frozenset(models), share)


@pytest.fixture
def run(tmp_path):
    def run(*options, nodes=NODES, pods=PODS):
        files = ["--html", str(tmp_path / "page.html")]
        for name, text in (("nodes", nodes), ("jobs", pods)):
            (tmp_path / name).write_text(text)
            files += [f"--{name}", str(tmp_path / name)]
        return CliRunner().invoke(app, ["replay", *files, *options])

    return run


@pytest.mark.parametrize("name", RULES)
def test_every_rule_keeps_to_gpus_cpu_and_models(name):
    place = RULES[name]([node("a", 8000, 1024, 3, "t4"), node("b", 8000, 1024, 0, "v100")])
    steps = [
        (pod(100, models=["v100"]), False),
        (pod(600, models=["t4"]), True),
        (pod(gpus=3), False),
        (pod(gpus=2), True),
        (pod(500), False),
        (pod(400, cpu=7), False),
        (pod(400), True),
        (pod(gpus=0, cpu=8), True),
    ]
    assert [place(each) for each, _ in steps] == [fits for _, fits in steps]


def test_room_on_two_gpus_is_no_room_for_one_share():
    for rule in RULES.values():
        place = rule([node("a", 8000, 1024, 2)])
        assert [place(pod(600)) for _ in range(3)] == [True, True, False]


def test_a_used_node_is_passed_over_if_its_gpus_would_be_left_without_cpu():
    place = RULES["berth"]([node("a", 16000, 1024, 4, "t4"), node("b", 64000, 1024, 4)])
    assert all(map(place, [pod(cpu=4, models=["t4"]), pod(cpu=4), pod(cpu=8)]))
    assert [place.ledger.pods.by_uid[uid].node for uid in "123"] == ["a", "a", "b"]


@pytest.mark.parametrize("amount", [3000, 50_000])
def test_inflation_asks_for_the_amount_and_follows_the_seed(amount):
    pods = [pod(100 * n) for n in range(1, 11)]
    offered = shares.inflated(pods, amount, 1)
    assert amount <= shares.asked(offered) < amount + 1000
    assert offered == shares.inflated(pods, amount, 1) != shares.inflated(pods, amount, 2)


def test_the_table_has_both_baselines_beside_berth(run, tmp_path):
    result = run("--shares")
    assert row(result, "GPU capacity allocated") == ["75.00%", "100.00%", "100.00%"]
    assert row(result, "Pods placed") == ["4", "5", "5"]
    assert "<td>75.00%</td>" in (tmp_path / "page.html").read_text()


def test_several_seeds_give_means_and_ranges(run):
    result = run("--shares", "--inflate", "2", "--seeds", "2")
    assert len(row(result, "GPU capacity allocated")) == 6


@pytest.mark.parametrize(
    ("options", "files", "message"),
    [
        ("--inflate 2", {}, "needs --shares"),
        ("--shares --seeds 2", {}, "needs --inflate"),
        ("--shares --baselines", {}, "--baselines"),
        ("--shares", {"pods": HEADER + "a,1,1,1,1001\n"}, "more than 1000"),
        ("--shares", {"pods": HEADER + "a,1,1,1,0\n"}, "gpu_milli"),
        ("--shares", {"pods": HEADER + "a,1,1,2,500\n"}, "whole"),
        ("--shares", {"pods": "name,cpu_milli,memory_mib,num_gpu\na,1,1,1\n"}, "gpu_milli"),
        ("--shares --inflate 2", {"pods": HEADER + "a,1,1,0,0\n"}, "asks for one"),
        ("--shares", {"nodes": NODES.replace(",2,", ",129,")}, "more GPUs"),
    ],
)
def test_bad_input_is_named(run, options, files, message):
    result = run(*options.split(), **files)
    assert result.exit_code != 0
    assert message in result.stderr
