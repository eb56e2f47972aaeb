"""`berth check` on a real API server."""

import json
import time

from berth.model.times import timestamp
from berth.sandbox.install import shipped
from tests.e2e.test_commands import berth_as, user
from tests.objects import deployment, manifest, node, pod, queue

VOLCANO_QUEUES = f"--filename={shipped('crds') / 'compat' / 'volcano-queues.yaml'}"


async def check(kubeconfig, *args):
    result = await berth_as(kubeconfig, "check", "-o", "json", *args)
    assert not result.stderr
    items = json.loads(result.stdout)["items"]
    return result.returncode, {(each["check"], each["kind"], each["field"]) for each in items}


async def test_a_clean_cluster_passes_and_one_of_volcanos_does_not(cluster, tmp_path):
    await cluster.create(node("a"), queue("team"), pod("p", labels={"berth.dev/queue": "team"}))
    assert await check(cluster.plane.kubeconfig, "--strict") == (0, set())

    await cluster.kubectl("create", VOLCANO_QUEUES)
    try:
        status = {"configuration": {"schedulerNames": ["old"]}, "updatedAt": timestamp(time.time())}
        marks = {"volcano.sh/preemptable": "false"}
        await cluster.create(
            manifest("berth.dev/v1alpha1", "SchedulerStatus", "old", status=status),
            manifest("scheduling.volcano.sh/v1beta1", "Queue", "v", spec={"priority": 1}),
            deployment(pod("web", scheduler="volcano", annotations=marks), 2),
        )
        await cluster.pod_of("web")
        (config := tmp_path / "config.yaml").write_text("schedulerNames: [berth, volcano]")
        assert await check(cluster.plane.kubeconfig, config) == (
            1,
            {
                ("pool", "File", "nodeSelector"),
                ("ignored", "Queue.scheduling.volcano.sh", "spec.priority"),
                ("ignored", "Deployment", "metadata.annotations[volcano.sh/preemptable]"),
                ("default-queue", "Deployment", "metadata.labels[berth.dev/queue]"),
            },
        )
    finally:
        await cluster.kubectl("delete", VOLCANO_QUEUES)


async def test_what_berth_may_not_do_and_what_the_caller_may_not_read(cluster):
    rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]
    role = manifest("rbac.authorization.k8s.io/v1", "Role", "reader", rules=rules)
    tenant = await user(cluster, "reader", role, "RoleBinding")
    code, found = await check(
        cluster.plane.kubeconfig, "--service-account", f"{cluster.namespace}/reader"
    )
    assert code == 1
    assert {each[0] for each in found} == {"permission"}
    assert {each[2] for each in found} >= {"pods/binding", "leases.coordination.k8s.io"}

    code, found = await check(tenant)
    assert code == 1
    assert {each[0] for each in found} == {"unread"}
    assert {each[1] for each in found} >= {
        "pods",
        "the permissions of ServiceAccount berth-system/berth",
    }
