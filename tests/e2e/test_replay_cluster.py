"""`berth replay --from-cluster` on a real API server, as a user who may only read."""

import pytest
import yaml

from berth.sandbox.install import shipped
from tests.e2e.test_commands import berth_as, user
from tests.objects import gang, node, pod, priority_class
from tests.unit.replay.command import JOBS


def cells(result, label):
    assert result.returncode == 0, result.stderr
    [line] = (each for each in result.stdout.decode().splitlines() if each.startswith(label))
    return line.removeprefix(label).split()


@pytest.mark.berth(scheduler_names=["berth", "volcano"], config={"preemption": {"enabled": False}})
async def test_a_configuration_is_tried_beside_the_running_one(cluster, berth, tmp_path):
    role = yaml.safe_load((shipped("manifests") / "examples" / "viewer-role.yaml").read_text())
    viewer = await user(cluster, "viewer", role, "ClusterRoleBinding")
    await cluster.create(node("a", gpu=4), priority_class("urgent", 7))
    await cluster.create(pod("low", gpu=4, scheduler="volcano"))
    await cluster.running("low")
    await cluster.create(*gang("high", 2, gpu=2, priority_class="urgent"))
    await cluster.waiting("high-1", "Unschedulable")
    (config := tmp_path / "new.yaml").write_text("preemption: {enabled: true}")
    (jobs := tmp_path / "jobs.csv").write_text(JOBS, encoding="utf-8")
    command = "replay", "--from-cluster", "--html", tmp_path / "page.html"

    result = await berth_as(viewer, *command, "--config", config, "--assume-runtime", "2h")
    assert cells(result, "Evictions") == ["0", "1"]
    assert cells(result, "Longest gang wait") == ["2.0h", "30s"]
    assert cells(result, "Berth's scheduler names:") == ["berth,", "volcano."]

    result = await berth_as(viewer, *command, "--jobs", jobs)
    assert cells(result, "Wait, 2 GPUs (1)") == ["59m", "/", "59m"]
    assert not (await cluster.get("Pod", "low"))["metadata"].get("deletionTimestamp")
