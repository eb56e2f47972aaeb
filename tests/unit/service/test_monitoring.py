"""The alerts, the dashboard and the manual speak of the metrics that Berth really has."""

import json
import re
from pathlib import Path

import pytest
import yaml

from berth.service.metrics import Metrics
from tests.objects import node, pod, queue
from tests.world import World

ROOT = Path(__file__).parents[3]
MONITORING = ROOT / "manifests" / "monitoring"
SELECTOR = re.compile(r"\b((?:berth|process)_\w+)(?:\{(.*?)\})?")
ADDED_BY_PROMETHEUS = {"job", "instance", "pod"}


def queries():
    [group] = yaml.safe_load((MONITORING / "alerts.yaml").read_text())["spec"]["groups"]
    dashboard = json.loads((MONITORING / "dashboard.json").read_text())
    targets = [target for panel in dashboard["panels"] for target in panel["targets"]]
    variables = [each for each in dashboard["templating"]["list"] if each["type"] == "query"]
    return [each.get("expr") or each["query"] for each in (*group["rules"], *targets, *variables)]


@pytest.fixture(scope="module")
def families():
    world, metrics = World(), Metrics()
    world.add(node("n1"), queue("q", deserved={"cpu": "2"}))
    world.add(*(pod(name, 3, labels={"berth.dev/queue": "q"}) for name in "ab"))
    world.settle()
    metrics.update(world.ledger, world.scheduler, None)
    return list(metrics.registry.collect())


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
    assert set(re.findall(r"(?:by|on) \((\w+)\)", query)) <= labels


def test_the_manual_lists_every_metric_and_no_other(families):
    manual = (ROOT / "docs" / "operating.md").read_text()
    exposed = {each.name + ("_total" if each.type == "counter" else "") for each in families}
    listed = set(re.findall(r"^\| `(berth_\w+)", manual, re.MULTILINE))
    assert listed == {name for name in exposed if name.startswith("berth_")}
