"""Extended resources count in thousandths inside, and in devices wherever they are seen."""

import json

import pytest

from berth.cli import as_json, words
from berth.explain.usage import UsageReport, UsedHours
from berth.kube import kinds
from berth.kube.parse import record, templates, usage
from berth.kube.parse.values import amounts
from berth.model.holds import PipelineCause
from berth.model.pods import ExpectedMember
from berth.model.queues import Queue
from berth.model.record import NO_RECORD, ExpectedRoom, ExpectedShape, Record
from berth.model.resources import DEVICE_CLASS, as_number, hours_text, quantity
from berth.model.times import NEVER
from berth.model.usage import QueueUse, UsageSpec
from tests.groups import members, volcano_group
from tests.objects import GPU, manifest, node, pod, queue, reservation
from tests.teams import gpus, nodes, pods
from tests.world import World, stored

BYTES = "example.com/bytes"


@pytest.mark.parametrize("name", [GPU, f"{DEVICE_CLASS}gpu"])
@pytest.mark.parametrize(
    ("written", "amount", "as_quantity", "as_text"),
    [
        ("0", 0, "0", "0"),
        ("10", 10_000, "10", "10"),
        ("250m", 250, "250m", "0.25"),
        (1.5, 1500, "1500m", "1.5"),
        ("1u", 1, "1m", "0.001"),
        ("1Ti", 2**40 * 1000, str(2**40), str(2**40)),
        (2**53 - 1, (2**53 - 1) * 1000, str(2**53 - 1), str(2**53 - 1)),
    ],
)
def test_an_amount_is_shown_in_devices(name, written, amount, as_quantity, as_text):
    assert amounts({name: written}, "") == {name: amount}
    assert quantity(name, amount) == as_quantity
    assert words.amount(name, amount) == json.dumps(as_number(name, amount)) == as_text


def test_a_limit_may_be_a_part_of_a_device():
    world = World(*nodes("t4", 1), queue("a", limit=gpus("500m")), *pods("a", 3, "250m")).wait(2)
    [waiting] = (each for each in world.all() if each.pending)
    assert f"limit of {GPU}=500m" in waiting.condition.message
    status = world.status("a", Queue)
    assert status.allocated[GPU] == status.share[GPU] == 500


@pytest.mark.parametrize(("each", "share"), [(1, 1000), ("250m", 1500)])
def test_a_share_is_in_whole_devices_for_a_queue_that_uses_whole_ones(each, share):
    work = [*pods("a", 9, each), *pods("b", 9, each)]
    world = World(*nodes("t4", 1, 3), queue("a"), queue("b"), *work).wait(2)
    assert world.status("a", Queue).share[GPU] == share


def test_a_budget_is_in_device_hours():
    budget = kinds.parse(stored(queue("a", budget={"period": "1d", "hours": gpus("500m")}))).budget
    assert hours_text(GPU, budget.hours[GPU]) == "0.5"


@pytest.mark.parametrize(("asked", "parts"), [("3", [1000, 2000]), ("500m", [250, 250])])
def test_expected_members_get_whole_devices_of_a_whole_number(asked, parts):
    group = volcano_group("g", 1, minResources={"cpu": "3", "pods": "3", GPU: asked})
    world = World(node("n", 8, gpu=4), group, *members("volcano", "g", 1, 1)).settle()
    tasks = (each.task for each in world.ledger.charges.values())
    assert sorted(e.requests[GPU] for e in tasks if isinstance(e, ExpectedMember)) == parts


@pytest.mark.parametrize("count", [1, 70], ids=["row by row", "all at once"])
def test_the_largest_amounts_do_not_overflow(count):
    most = {BYTES: 2**53 - 1}
    world = World(*(node(f"n{index}", resources=most) for index in range(count + 1)))
    world.add(*(pod(f"other{n}", resources=most, node=f"n{n % count}") for n in range(3 * count)))
    world.add(pod("fits", resources=most)).settle().add(pod("late", resources={BYTES: 1})).settle()
    assert (world.node("fits"), world.node("late")) == (f"n{count}", "")
    world.assert_ledger_is_sound()


def test_a_placeholder_asks_for_whole_devices():
    raw = stored(reservation("r", gpu=2))
    for asked, whole in (("2", "2"), ("250m", "1")):
        template = kinds.parse(stored(pod("p", "250m", gpu=asked)))
        [container] = templates.placeholders(raw, template, {}, {})[0]["spec"]["containers"]
        assert container["resources"]["requests"] == {"cpu": "250m", GPU: whole}


def recorded(amount):
    requests = (("cpu", 1500), (GPU, amount))
    shapes = (ExpectedShape(requests, (("n", 1),)),)
    written = Record(expected=ExpectedRoom(shapes, requests, PipelineCause.RELEASE, NEVER))
    return written, record.encode(written, kinds.parse(stored(pod("p", node="n"))), None)


@pytest.mark.parametrize(("amount", "text"), [(2000, "2"), (250, "0.25"), (1001, "1.001")])
def test_the_record_stores_devices(amount, text):
    written, condition = recorded(amount)
    assert condition["message"].count(f'{{"cpu":1500,"{GPU}":{text}}}') == 2
    assert record.of_bound({record.CONDITION: condition}, "n", "") == written


@pytest.mark.parametrize(
    ("good", "bad"), [("0.25", "NaN"), ("0.25", "Infinity"), ("0.25", "-1"), ("1500", "1.5")]
)
def test_a_record_with_an_impossible_amount_counts_as_none(good, bad):
    message = recorded(250)[1]["message"].replace(good, bad)
    assert record.of_bound({record.CONDITION: {"message": message}}, "n", "") == NO_RECORD


def test_usage_is_stored_and_reported_in_device_hours(capsys):
    use = QueueUse({"h100": {GPU: 250}}, {GPU: 2000}, None)
    spec = usage.encode(UsageSpec(0, 0, 0, 60, {"a": use}))
    assert spec["queues"] == {"a": {"hours": {"h100": {GPU: 0.25}}, "recent": {GPU: 2}}}
    raw = stored(manifest("berth.dev/v1alpha1", "Usage", "u", spec=spec))
    assert usage.usage(raw).spec.queues == {"a": use}
    hours = (24_000.0, 250, 0.00123456789 * 1000)
    as_json.usage(UsageReport(0, 60, [UsedHours("a", "h100", {GPU: each}) for each in hours]))
    shown = [repr(each["hours"][GPU]) for each in json.loads(capsys.readouterr().out)["items"]]
    assert shown == ["24", "0.25", "0.00123456789"]
