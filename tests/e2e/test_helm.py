"""The chart's life with the real helm, on a control plane that has never seen Berth."""

import json

import pytest

from berth.sandbox.control_plane import ControlPlane
from berth.sandbox.install import shipped
from tests.helm import CHART, Helm, HelmError

OWN_NAMESPACE = "--namespace=berth-system", "--create-namespace"
QUEUES = {"queues": {"research": {"deserved": {"cpu": 32, "memory": 2**36}}}}


async def test_the_life_of_a_release(tmp_path):
    async with ControlPlane(controller_manager=False) as plane, plane.connect() as api:
        helm = await Helm.find(tmp_path, plane.kubeconfig)
        for step in (installs, upgrades, uninstalls, replaces_kubectl):
            await step(plane, api, helm)


async def deployments(api):
    return await api.items("/apis/apps/v1/deployments")


async def users_objects(api):
    kinds = [await api.items(f"/apis/berth.dev/v1alpha1/{e}") for e in ("queues", "reservations")]
    return [each["metadata"]["uid"] for objects in kinds for each in objects]


async def installs(plane, api, helm):
    """With no namespace given, and with a Queue before its CRD exists."""
    helm("install", "berth", CHART, values=QUEUES)
    await plane.kubectl("create", "-f", shipped("manifests") / "examples/reservation.yaml")
    assert [each["metadata"]["namespace"] for each in await deployments(api)] == ["berth-system"]
    assert len(await users_objects(api)) == 2


async def upgrades(plane, api, helm):
    """From a release whose Queue had one field less."""
    [before] = await deployments(api)
    field = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/budget"
    patch = json.dumps([{"op": "remove", "path": field}])
    await plane.kubectl("patch", "crd/queues.berth.dev", "--type=json", "--patch", patch)
    values = {"queues": {"research": {"weight": 3}}, "config": {"logLevel": "debug"}}
    with pytest.raises(HelmError, match=r"upgrade them: queues.berth.dev\. First run: helm show"):
        helm("upgrade", "berth", CHART, values=values)
    apply = "apply", "--server-side", "--force-conflicts", "-f", "-"
    await plane.kubectl(*apply, stdin=helm("show", "crds", CHART))
    helm("upgrade", "berth", CHART, values=values)
    [after] = await deployments(api)
    assert after["spec"]["template"] != before["spec"]["template"]
    [queue] = await api.items("/apis/berth.dev/v1alpha1/queues")
    assert queue["spec"] == {"weight": 3, "reclaimable": True}


async def uninstalls(plane, api, helm):
    """And installs again."""
    kept = await users_objects(api)
    helm("uninstall", "berth")
    assert await deployments(api) == []
    assert (
        await api.items("/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies") == []
    )
    helm("install", "berth", CHART, values=QUEUES)
    helm("uninstall", "berth")
    assert await users_objects(api) == kept


async def replaces_kubectl(plane, api, helm):
    """No replica restarts."""
    await plane.kubectl("apply", "-k", shipped("manifests"))
    [before] = await deployments(api)
    helm("install", "berth", CHART, *OWN_NAMESPACE, "--take-ownership", "--server-side=false")
    [after] = await deployments(api)
    assert (after["metadata"]["uid"], after["spec"]) == (before["metadata"]["uid"], before["spec"])
    helm("upgrade", "berth", CHART, *OWN_NAMESPACE, values={"replicas": 3})
    assert [each["spec"]["replicas"] for each in await deployments(api)] == [3]
