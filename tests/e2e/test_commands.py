"""The commands, run as a user runs them, and a tenant's worst objects on a real API server."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import yaml

from berth.sandbox.install import shipped
from berth.sandbox.processes import clean_environment
from tests.objects import deployment, manifest, node, pod, priority_class, reservation
from tests.unit.kube.test_limits import apart, nested


async def berth_as(kubeconfig, *args, stdin=b""):
    program = Path(sys.executable).with_name("kubectl-berth")
    return await asyncio.to_thread(
        subprocess.run,
        [program, *args, "--kubeconfig", kubeconfig],
        input=stdin,
        capture_output=True,
        env=clean_environment(),
    )


async def user(cluster, name, role, binding):
    """A ServiceAccount with one role, in the cluster or in the test's namespace."""
    rbac, group = "rbac.authorization.k8s.io/v1", "rbac.authorization.k8s.io"
    await cluster.create(
        manifest("v1", "ServiceAccount", name),
        role,
        manifest(
            rbac,
            binding,
            name,
            roleRef={"apiGroup": group, "kind": role["kind"], "name": role["metadata"]["name"]},
            subjects=[{"kind": "ServiceAccount", "name": name, "namespace": cluster.namespace}],
        ),
    )
    return await cluster.plane.kubeconfig_for(cluster.namespace, name)


async def test_the_commands_answer_with_the_callers_own_rights(cluster, berth):
    role = yaml.safe_load((shipped("manifests") / "examples" / "viewer-role.yaml").read_text())
    viewer = await user(cluster, "viewer", role, "ClusterRoleBinding")
    own_pods = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]
    tenant = await user(
        cluster, "tenant", role | {"kind": "Role", "rules": own_pods}, "RoleBinding"
    )
    await cluster.create(node("a", 4), priority_class("urgent", 7), reservation("r", 3))
    await cluster.phase("r", "Available", kind="Reservation")
    await cluster.create(pod("big", 2))
    await cluster.waiting("big", "Unschedulable")
    draft = yaml.safe_dump(deployment(pod("web", 1, priority_class="urgent"), 2)).encode("utf-16")

    async def ask(who, *args, **options):
        result = await berth_as(who, *args, "-n", cluster.namespace, "-o", "json", **options)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    (found,) = (await ask(viewer, "explain", "big"))["items"]
    assert found["message"] == found["recorded"]["message"]
    assert found["nearestMisses"] == [{"node": "a", "short": {"cpu": 1}, "occupants": []}]
    assert [each["holder"]["name"] for each in found["holdsInTheWay"]] == ["r"]

    drafted = (await ask(viewer, "explain", "-f", "-", stdin=draft))["items"]
    assert [(each["verdict"], each["priority"]) for each in drafted] == [
        ("fits", 7),
        ("waiting", 7),
    ]
    assert (await ask(viewer, "nodes"))["items"][0]["resources"]["cpu"]["held"] == 3

    partial = await ask(tenant, "explain", "big")
    assert partial["items"][0]["message"] == found["message"]
    assert "you may not list" in partial["notes"][0]
    refused = await berth_as(tenant, "holds")
    assert (refused.returncode, refused.stdout) == (1, b"")
    assert refused.stderr.startswith(b"berth: you may not list nodes, pods")


async def test_objects_past_the_limits_harm_only_themselves(cluster, berth):
    deep_fields = {}
    for _ in range(3000):
        deep_fields = {"f:a": deep_fields}
    deep_pod, deep_reservation = pod("deep", 1), reservation("deep", 1)
    deep_pod["metadata"]["managedFields"] = [
        {"manager": "m", "operation": "Update", "apiVersion": "v1"}
        | {"fieldsType": "FieldsV1", "fieldsV1": deep_fields}
    ]
    deep_reservation["spec"]["template"]["anything"] = nested(3000)
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(10_000)
    try:
        await cluster.create(node("a", 4), deep_pod, deep_reservation)
    finally:
        sys.setrecursionlimit(limit)
    await cluster.create(
        pod("vast", "1e99"),
        pod("fussy", affinity=apart(64, 64)),
        pod("squatter", 2, node="a", affinity=apart(64, 64)),
        pod("neighbour", 1),
    )
    await cluster.waiting("vast", "Invalid", "above the limit")
    await cluster.waiting("fussy", "Invalid", "the limit is 16")
    await cluster.until_object(
        "Reservation", "deep", lambda found: "nested more than" in json.dumps(found["status"])
    )
    assert [await cluster.bound("deep"), await cluster.bound("neighbour")] == ["a", "a"]
    await cluster.create(pod("extra", 1))
    await cluster.waiting("extra", "Unschedulable", "Insufficient cpu")
