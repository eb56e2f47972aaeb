"""Berth beside another scheduler's objects."""

import pytest
import yaml

from berth.kube.client.api import MERGE_PATCH
from berth.sandbox.errors import SandboxError
from berth.sandbox.install import shipped
from tests.e2e.test_gangs import VOLCANO_GROUP, install_foreign  # noqa: F401
from tests.groups import in_queue, volcano_group, volcano_queue
from tests.objects import job, node, pod

VOLCANO_QUEUE = "Queue.scheduling.volcano.sh"


async def write_as_volcano(cluster, kind, name, status):
    path, manager = await cluster.path(kind, name), {"fieldManager": "vc-scheduler"}
    body = {"status": status}
    await cluster.api.send("PATCH", path, body, content_type=MERGE_PATCH, query=manager)


async def test_only_berths_own_groups_and_queues_are_written(
    cluster,
    proxy,
    new_berth,
    install_foreign,  # noqa: F811
):
    await install_foreign()
    for name in ("berth", "volcano"):
        owner = await cluster.create(job(pod(name, scheduler=name), suspend=True))
        group = volcano_group(f"of-{name}", 1)
        reference = {"apiVersion": "batch/v1", "kind": "Job", "name": name}
        group["metadata"]["ownerReferences"] = [reference | {"uid": owner["metadata"]["uid"]}]
        await cluster.create(group)
    await cluster.create(volcano_group("judged", 1), volcano_group("unclaimed", 1), node("n1"))
    await write_as_volcano(cluster, VOLCANO_GROUP, "judged", {"phase": "Pending"})
    for name in ("kept", "free"):
        await cluster.create(volcano_queue(name), pod(name, 1, **in_queue(name)))
    await write_as_volcano(cluster, VOLCANO_QUEUE, "kept/status", {"allocated": {"cpu": "7"}})

    await new_berth(proxy.kubeconfig).start()
    for name in ("of-berth", "unclaimed"):
        await cluster.phase(name, "Inqueue", kind=VOLCANO_GROUP)
    allocated = {"cpu": "1", "pods": "1"}
    await cluster.until_object(
        VOLCANO_QUEUE, "free", lambda q: q["status"]["allocated"] == allocated
    )
    assert not proxy.seen("^PATCH .*/(podgroups/(of-volcano|judged)|queues/kept)")
    assert len(proxy.seen("^GET .*/jobs/")) == 2


@pytest.mark.parametrize(
    "file", sorted((shipped("crds") / "compat").iterdir()), ids=lambda f: f.stem
)
async def test_a_stand_in_never_replaces_the_real_definition(file, cluster):
    real = yaml.safe_load(file.read_text())
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    real["spec"]["versions"][0]["schema"] = {"openAPIV3Schema": schema}
    try:
        for _ in range(2):
            await cluster.kubectl("apply", "-f", file)
        await cluster.kubectl("apply", "-f", "-", stdin=yaml.safe_dump(real))
        with pytest.raises(SandboxError, match="already exists"):
            await cluster.kubectl("create", "-f", file)
        for how in (["apply"], ["apply", "--server-side", "--force-conflicts"], ["replace"]):
            with pytest.raises(SandboxError, match="has the real CRD"):
                await cluster.kubectl(*how, "-f", file)
    finally:
        await cluster.kubectl("delete", "-f", file)
