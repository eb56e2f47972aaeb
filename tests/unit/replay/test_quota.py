"""Queues and Flavors in a replay."""

import pytest
import yaml

from tests.objects import flavor, queue
from tests.unit.replay.command import HEADER, NODES, row

GPU = "nvidia.com/gpu"
DAY = 86400
TWO_MODELS = f"{NODES}n2,64000,262144,4,H100\n"
V100 = flavor("old", **{"nvidia.com/gpu.product": "V100"})


def text(*manifests):
    return yaml.safe_dump_all(manifests)


def jobs(*rows, origin=0):
    """Each row is a queue, a submission, a run time and a priority. Every job wants 4 GPUs."""
    lines = (f"j,1,1,4,{origin + at},{origin + at + run},{name},{p}\n" for name, at, run, p in rows)
    return f"{HEADER},queue,priority\n{''.join(lines)}"


LIMITED = queue("a", flavors=[{"name": "old", "limit": {GPU: 0}}])


@pytest.mark.parametrize(
    "files",
    [
        {"queues": text(V100, LIMITED)},
        {"queues": text({"kind": "List", "items": [LIMITED, V100]})},
        {"queues": text(LIMITED), "flavors": text(V100)},
    ],
)
def test_a_limit_by_flavor_holds_with_a_real_clusters_label(replay, files):
    result = replay(nodes=TWO_MODELS, jobs=jobs(*[("a", 0, 3600, 0)] * 2), **files)
    assert row(result, "Wait, 3-4 GPUs (2)") == ["30m", "/", "1.0h"]
    assert "warning" not in result.stderr


@pytest.mark.parametrize("origin", [0, 1_800_000_000])
def test_a_minimum_run_time_delays_an_eviction(replay, origin):
    both = jobs(("a", 0, DAY, 0), ("a", 60, 60, 1), origin=origin)
    result = replay(jobs=both, queues=text(queue("a", minRuntime="1h")))
    assert row(result, "GPU-hours lost to them") == ["4.0"]


@pytest.mark.parametrize(
    ("origin", "wait"), [(0, "6.0d"), (1_798_761_600, "48.0h")], ids=["time 0", "a Friday"]
)
def test_a_spent_budget_renews_a_week_from_time_0_or_on_monday(replay, origin, wait):
    budget = queue("a", budget={"period": "7d", "hours": {GPU: 1}})
    both = jobs(("a", 0, 3600, 0), ("a", DAY, 60, 0), origin=origin)
    assert row(replay(jobs=both, queues=text(budget)), "Wait, 3-4 GPUs (2)")[-1] == wait


@pytest.mark.parametrize(
    ("manifests", "message"),
    [
        ([flavor("x", model="A10")], "Flavor x (model=A10) matches no node"),
        ([flavor("x", model="V100", zone="a")], "one label whose value is one of: v100"),
        ([flavor("x")], "Flavor x has no spec.nodeLabels"),
        ([V100 | {"metadata": {"name": None}}], "a Flavor needs text as its metadata.name"),
        ([V100, V100], "Flavor old is given twice"),
        (
            [queue("a", flavors=[{"name": "x", "limits": {}}])],
            "flavors.limits (did you mean limit?",
        ),
        ([{"kind": "Pod"}], "holds no Queue or Flavor"),
    ],
)
def test_a_manifest_that_cannot_apply_stops_the_run(replay, manifests, message):
    result = replay(queues=text(*manifests))
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
    assert message in result.stderr


@pytest.mark.parametrize(
    ("manifests", "message"),
    [
        ([LIMITED], "Queue a: There is no Flavor old."),
        ([queue("a", limit={"gpu": 1})], f"Did you mean {GPU}?"),
        ([queue("a", parent="nobody")], "nobody"),
        ([V100, flavor("twin", model="v100")], "It overlaps with Flavor twin"),
        ([flavor("new", model="H100")], "Flavor new: It has no node."),
    ],
)
def test_warnings_are_printed_and_on_the_page(replay, tmp_path, manifests, message):
    result = replay("--keep-nodes", "1", nodes=TWO_MODELS, queues=text(*manifests))
    assert message in result.stderr
    assert message in (tmp_path / "replay.html").read_text(encoding="utf-8")


def test_hours_by_queue_end_with_the_last_submission(replay):
    result = replay(jobs=jobs(("a", 0, 7200, 0), ("b", 0, 7200, 0), ("b", 9000, 3600, 0)))
    assert row(result, "GPU-hours, queue a (of 8.0)") == ["8.0"]
    assert row(result, "GPU-hours, queue b (of 12.0)") == ["2.0"]
    assert row(result, "Gap between queues") == ["6.0"]
