"""The alerts, the dashboard and the manual speak of the metrics that Berth really has."""

import json
import re
import time
from pathlib import Path

import pytest
import yaml

from berth.service.metrics import Metrics
from tests import devices, teams
from tests.objects import GPU, gang, node, pod, queue
from tests.world import World

ROOT = Path(__file__).parents[3]
MONITORING = ROOT / "manifests" / "monitoring"
SELECTOR = re.compile(r"\b((?:berth|process)_\w+)(?:\{(.*?)\})?")
ADDED_BY_PROMETHEUS = {"job", "instance", "pod"}


def queries():
    [group] = yaml.safe_load((MONITORING / "alerts.yaml").read_text())["spec"]["groups"]
    dashboard = json.loads((MONITORING / "dashboard.json").read_text())
    targets = [target for panel in dashboard["panels"] for target in panel.get("targets", ())]
    variables = [each for each in dashboard["templating"]["list"] if each["type"] == "query"]
    return [each.get("expr") or each["query"] for each in (*group["rules"], *targets, *variables)]


@pytest.fixture(scope="module")
def families():
    quota = {"deserved": {"cpu": "2"}}
    budget = {"period": "7d", "hours": {"cpu": 100}}
    world = World(node("n1"), *teams.FLAVORS, devices.gpu_class())
    world.add(queue("q", **quota, flavors=[{"name": "default", **quota}], budget=budget))
    faulty = devices.gpu(taints=[devices.taint("broken", effect="NoSchedule")])
    world.add(devices.resource_slice("n1", [faulty]))
    world.add(*(pod(name, 3, labels={"berth.dev/queue": "q"}) for name in "ab"))
    metrics = scraped(world.wait(60))
    metrics.evicted("Preempted", "q")
    return list(metrics.registry.collect())


def scraped(world):
    metrics = Metrics()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time, "time", world.clock)
        metrics.update(world.ledger, world.scheduler, None)
    return metrics


def above_zero(world, name):
    """A metric's values, by those of its labels."""
    [family] = [each for each in scraped(world).registry.collect() if each.name == name]
    return {" ".join(each.labels.values()): each.value for each in family.samples if each.value}


@pytest.mark.parametrize("query", queries())
def test_a_query_uses_only_metrics_labels_and_values_that_exist(query, families):
    samples = [sample for family in families for sample in family.samples]
    labels = set(ADDED_BY_PROMETHEUS)
    assert SELECTOR.search(query)
    for name, matchers in SELECTOR.findall(query):
        series = [each.labels for each in samples if each.name == name]
        assert series, f"there is no {name}"
        labels.update(series[0])
        for label, values in re.findall(r'(\w+)=~?"([^$"]+)"', matchers):
            assert set(values.split("|")) <= {each[label] for each in series}
    assert set(re.findall(r"\w+", " ".join(re.findall(r"(?:by|on) \((.*?)\)", query)))) <= labels


def test_the_manual_lists_every_metric_and_no_other(families):
    manual = (ROOT / "docs" / "monitoring.md").read_text()
    exposed = {each.name + ("_total" if each.type == "counter" else "") for each in families}
    listed = set(re.findall(r"^\| `(berth_\w+)", manual, re.MULTILINE))
    assert listed == {name for name in exposed if name.startswith("berth_")}


def test_the_manual_lists_every_alert_and_no_other():
    manual, rules = (ROOT / "docs" / "monitoring.md").read_text(), MONITORING / "alerts.yaml"
    listed = set(re.findall(r"^\| `(Berth\w+)", manual, re.MULTILINE))
    assert listed == set(re.findall(r"alert: (\w+)", rules.read_text()))


def taken_by(**holder):
    """Queue `holder` runs on all 8 GPUs, and queue `owed` deserves 4 of them."""
    world = World(*teams.nodes("a100", 1), queue("holder", **holder))
    return world.add(queue("owed", deserved={GPU: 4}), *teams.pods("holder", 8)).settle()


def test_a_queue_is_starved_until_it_gets_what_it_deserves():
    world = taken_by(reclaimable=False)
    world.add(*teams.gang("owed", "g", 2, 2), *teams.pods("holder", 1, first=8)).wait(10)
    assert above_zero(world, "berth_queue_starved_pods") == {"owed": 2}
    world.add(queue("holder")).wait(5)
    assert above_zero(world, "berth_queue_starved_pods") == {}
    world.remove(*world.victims).settle()
    assert world.node("g-0")


def test_a_hold_against_starvation_does_not_hide_that():
    world = taken_by(reclaimable=False).add(*teams.pods("owed", 1, gpu=4)).wait(400)
    assert world.get("owed-0").uid in world.ledger.holds
    assert above_zero(world, "berth_queue_starved_pods") == {"owed": 1}


@pytest.mark.parametrize("seconds", [10, 400])
@pytest.mark.parametrize(
    ("holder", "gpus"), [({"reclaimable": False}, 5), ({"minRuntime": "1h"}, 4)]
)
def test_a_job_that_is_not_deserved_or_will_evict_only_waits(holder, gpus, seconds):
    world = taken_by(**holder).add(*teams.pods("owed", 1, gpu=gpus)).wait(seconds)
    world.add(*teams.pods("owed", 1, gpu=9, first=1), *teams.pods("missing", 1)).settle()
    assert above_zero(world, "berth_queue_starved_pods") == {}
    assert above_zero(world, "berth_queue_oldest_wait_seconds") == {"owed": seconds}


def test_a_gang_is_broken_from_losing_a_member_until_it_is_replaced():
    world = World(node("n1"), queue("q"), *gang("g", 2, 1, **teams.options("q"))).wait(5)
    assert above_zero(world, "berth_queue_broken_gangs") == {}
    assert above_zero(world.remove("g-1").settle(), "berth_queue_broken_gangs") == {"q": 1}
    world.add(*gang("g", 1, 1, minimum=2, first=2, **teams.options("q"))).settle()
    assert above_zero(world, "berth_queue_broken_gangs") == {}


def test_flavors_and_budgets_count_a_pod_once_in_a_tree():
    world = World(*teams.FLAVORS, *teams.nodes("a100", 2), *teams.nodes("h100", 1))
    world.add(queue("org", budget={"period": "52w", "hours": {GPU: 10}}), queue("a", parent="org"))
    world.add(*teams.pods("a", 3, model="a100")).settle().wait(3600)
    flavors = above_zero(world, "berth_flavor_resources")
    assert {key: each for key, each in flavors.items() if GPU in key} == {
        f"a100 {GPU} allocatable": 16,
        f"a100 {GPU} allocated": 3,
        f"h100 {GPU} allocatable": 8,
    }
    assert above_zero(world, "berth_queue_budget_hours") == pytest.approx(
        {f"org {GPU} limit": 10, f"org {GPU} spent": 3}
    )
