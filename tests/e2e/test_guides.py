"""The guides' commands, run as they stand."""

import pytest
import pytest_asyncio
import yaml

from berth.sandbox.berth_process import BerthProcess
from berth.sandbox.control_plane import ControlPlane
from berth.sandbox.fleet import fleet
from berth.sandbox.install import NAMESPACE, SERVICE_ACCOUNT, shipped
from berth.sandbox.kubelets import Kubelets
from berth.sandbox.sandbox import open_sandbox
from tests import guides, helm
from tests.groups import members, volcano_group, volcano_queue
from tests.objects import deployment, namespace, pod

IN_THE_SANDBOX = sorted({each.stem for each in guides.GUIDES.glob("*.md")} - {"volcano"})


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def sandbox():
    async with open_sandbox(6, dra_alpha=True) as running:
        yield running


@pytest.mark.asyncio(loop_scope="module")
@pytest.mark.parametrize("name", IN_THE_SANDBOX)
async def test_a_guide_does_what_it_says(name, sandbox, tmp_path):
    steps = guides.steps(name)
    assert any(each.shown is not None for each in steps)
    async with guides.shell(sandbox.plane, tmp_path) as shell:
        for step in steps:
            await shell.follow(step)
    assert not sandbox.kubelets.refusals


async def volcano_cluster(plane):
    """A gang runs, and another waits."""
    await plane.kubectl("create", "-f", shipped("crds") / "compat")
    scheduler = deployment(pod("volcano-scheduler", scheduler="default-scheduler", grace=0))
    scheduler["metadata"]["namespace"] = "volcano-system"
    objects = [*fleet(3), namespace("volcano-system"), scheduler]
    objects.append(volcano_queue("research", capability={"cpu": "12"}, priority=5))
    for name, node in (("bert", "node-3"), ("llama", None)):
        objects.append(volcano_group(name, 2, queue="research"))
        objects += members("volcano", name, 2, 2, scheduler="volcano", node=node)
    await plane.processes["kube-apiserver"].until(lambda: serves_volcano(plane))
    await plane.kubectl("create", "-f", "-", stdin=yaml.safe_dump_all(objects))


async def serves_volcano(plane):
    found = await plane.kubectl("api-resources", "--api-group=scheduling.volcano.sh", "-o", "name")
    return len(found.split()) == 2


async def replica(plane):
    """The simulated kubelets run no image, so this plays the Deployment's pod."""
    where = "--namespace", NAMESPACE
    volume = "-o=jsonpath={.spec.template.spec.volumes[0].configMap.name}"
    name = await plane.kubectl(*where, "get", "deployment/berth", volume)
    text = await plane.kubectl(
        *where, "get", f"configmap/{name}", r"-o=jsonpath={.data.config\.yaml}"
    )
    account = await plane.kubeconfig_for(NAMESPACE, SERVICE_ACCOUNT)
    await (berth := BerthProcess(plane, account, config=yaml.safe_load(text))).start()
    return berth


async def test_the_migration_from_volcano_and_back(tmp_path):
    (tmp_path / "manifests").symlink_to(shipped("manifests"))
    (tmp_path / "values.yaml").write_text("image: {repository: example.com/you/berth-scheduler}")
    program, berth = await helm.program(), None
    async with ControlPlane() as plane, plane.connect() as api, Kubelets(api):
        await plane.start_kube_scheduler()
        await volcano_cluster(plane)
        async with guides.shell(plane, tmp_path, program.parent) as shell:
            for step in guides.steps("volcano"):
                await shell.follow(step)
                if "helm " in step.commands:
                    assert not berth or await berth.stop() == 0
                    berth = await replica(plane)
        pods = await api.items("/api/v1/namespaces/default/pods")
        assert [each["status"]["phase"] for each in pods] == ["Running"] * 5
