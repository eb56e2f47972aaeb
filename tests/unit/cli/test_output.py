"""What the commands print: the fields of the JSON, and text that is safe on any terminal."""

import json
import re
from pathlib import Path

import pytest

from berth.cli import as_json, as_text, usage
from berth.cli.answers import Answer
from berth.explain import cluster
from berth.explain.dry_run import DryRunScheduler
from berth.explain.tasks import Explainer
from berth.explain.usage import UsageReport, UsedHours
from tests.objects import flavor, gang, node, pod, queue, reservation
from tests.unit.explain.test_explain import listed, surveyed
from tests.world import World

NASTY = "[red]x[/]:smile:\x1b[2J\x9b\r\u202e"
ESCAPED = r"[red]x[/]:smile:\x1b[2J\x9b\r\u202e"
MANUAL = Path(__file__).parents[3] / "docs" / "commands.md"
USED = UsageReport(0, 3600, [UsedHours(NASTY, "=small", {"cpu": 1500, "memory": 2**31})])


@pytest.fixture
def world():
    limited = {"berth.dev/queue": "team"}
    owners = [{"object": {"name": NASTY}}, {"labelSelector": {"matchLabels": {"owner": "r"}}}]
    world = World(node("a", 8, gpu=2), pod("old", 3, node="a"), reservation("r", 4, owners=owners))
    by_flavor = [{"name": "small", "deserved": {"cpu": "1"}}]
    world.add(flavor("small", **{"kubernetes.io/hostname": "a"}))
    world.add(
        queue("team", limit={"cpu": "1"}, flavors=by_flavor), queue("broken", parent=NASTY)
    ).settle()
    world.terminate("old").add(pod("next", 3), pod("big", "4500m"), *gang("g", 2, 2))
    return world.add(pod("over", 2, labels=limited), pod("odd", claims=[NASTY])).settle()


def show(world, how):
    explainer = Explainer(DryRunScheduler(listed(world)))
    how.explanations(Answer([("", explainer.explain(each)) for each in world.all()], []))
    yield
    for command, ask in (
        ("nodes", cluster.nodes),
        ("holds", cluster.holds),
        ("queues", cluster.tree),
    ):
        getattr(how, command)(ask(surveyed(world)))
        yield
    how.usage(USED)
    yield


def fields(value):
    for each in value if isinstance(value, list) else ():
        yield from fields(each)
    for key, each in value.items() if isinstance(value, dict) else ():
        yield key
        yield from fields(each)


def test_json_has_cores_and_bytes_and_the_manual_names_every_field(world, capsys):
    printed = [json.loads(capsys.readouterr().out) for _ in show(world, as_json)]
    big = next(each for each in printed[0]["items"] if each["name"] == "big")
    (miss,) = big["nearestMisses"]
    assert (miss["node"], miss["short"]) == ("a", {"cpu": 3.5})
    assert [(e["name"], e["until"]) for e in miss["occupants"]] == [("old", "2027-01-15T08:00:30Z")]
    assert printed[1]["items"][0]["resources"]["memory"]["idle"] == 16 * 2**30
    documented = {*re.findall(r"`(\w+)`", MANUAL.read_text()), "nvidia.com/gpu"}
    assert set(fields(printed)) - documented == set()


@pytest.mark.parametrize("colour", [False, True])
def test_text_fits_80_columns_and_has_no_codes_but_its_own(world, capsys, monkeypatch, colour):
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": "80"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("NO_COLOR", "" if colour else "1")
    printed = [capsys.readouterr().out for _ in show(world, as_text)]
    assert ("\x1b[35m" in printed[1]) is colour
    plain = [re.sub(r"\x1b\[[\d;]*m", "", each) for each in printed]
    assert all(len(line) <= 80 and line.isprintable() for line in "".join(plain).split("\n"))
    assert [ESCAPED in each for each in plain] == [True, False, True, True, True]
    assert re.search(r"cpu +▓+▒+·+ +0 +3 +4 +1 +8\n", plain[1])


def test_csv_has_cores_and_bytes_and_no_formulas(capsys):
    usage._as_csv(USED)
    assert capsys.readouterr().out.splitlines() == [
        "queue,flavor,cpu,memory",
        f"{ESCAPED},'=small,1.500000,2147483648.000000",
    ]
