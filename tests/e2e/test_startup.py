"""What is missing at start-up is named in one line, with its remedy."""

import re

import pytest
import yaml

from berth.errors import SetupError
from berth.kube import preflight
from berth.kube.client.login import Login
from berth.model.settings import Settings
from berth.sandbox.install import shipped
from tests.objects import manifest
from tests.proxy import drop, fail


async def check(kubeconfig, **config):
    login = await Login.load(kubeconfig)
    await preflight.check(login, Settings.model_validate(config), leader_elect=True)


async def test_the_command_prints_one_line_and_fails(proxy, new_berth):
    proxy.inject("/apis/berth.dev/", fail(404))
    berth = new_berth(proxy.kubeconfig)
    await berth.start(wait=False)
    assert await berth.process.wait() == 1
    line = "berth: the CRD queues.berth.dev is not installed: run `kubectl apply -f crds/`\n"
    assert berth.log == line


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ({"leaderElection": {"namespace": "absent"}}, "namespace absent does not exist: create it"),
        ({"leaderElection": {"namespace": "default"}}, "no permission to get leases .* in default"),
        ({"schedulerNames": ["Big Pool"]}, "Big Pool cannot name a Lease"),
    ],
)
async def test_a_lease_that_cannot_be_had(account, config, complaint):
    with pytest.raises(SetupError, match=complaint):
        await check(account, **config)


async def test_a_passing_fault_is_no_reason_to_give_up(proxy):
    proxy.inject("/api/v1$", fail(503), times=1)
    await check(proxy.kubeconfig)
    assert len(proxy.seen("/api/v1$")) == 2


async def test_a_missing_permission(cluster):
    await cluster.create(manifest("v1", "ServiceAccount", "lesser"))
    lesser = await cluster.plane.kubeconfig_for(cluster.namespace, "lesser")
    with pytest.raises(SetupError, match=r"no permission to list namespaces: .*rbac\.yaml"):
        await check(lesser)

    documents = yaml.safe_load_all((shipped("manifests") / "rbac.yaml").read_text())
    [role] = (each for each in documents if each["kind"] == "ClusterRole")
    rules = [rule for rule in role["rules"] if "pods/binding" not in rule["resources"]]
    await cluster.create(
        manifest(role["apiVersion"], "ClusterRole", "lesser", rules=rules),
        manifest(
            role["apiVersion"],
            "ClusterRoleBinding",
            "lesser",
            roleRef={"kind": "ClusterRole", "name": "lesser"},
            subjects=[{"kind": "ServiceAccount", "name": "lesser", "namespace": cluster.namespace}],
        ),
    )

    async def names_the_one_left_out():
        with pytest.raises(SetupError) as raised:
            await check(lesser)
        return "no permission to create pods/binding" in str(raised.value)

    await cluster.until(names_the_one_left_out)


async def test_a_kubeconfig_that_does_not_work(proxy, tmp_path):
    with pytest.raises(SetupError, match=r"no kubeconfig at .*absent: pass --kubeconfig"):
        await check(tmp_path / "absent")
    for fault, complaint in (
        (fail(401), "does not accept the credentials"),
        (drop(), "cannot use"),
    ):
        proxy.heal()
        proxy.inject("", fault)
        with pytest.raises(SetupError, match=complaint):
            await check(proxy.kubeconfig)

    kubeconfig = yaml.safe_load(proxy.kubeconfig.read_text())
    plugin = {"apiVersion": "v1", "command": "sh", "args": ["-c", "echo log in first >&2; exit 3"]}
    kubeconfig["users"][0]["user"] = {"exec": plugin}
    for text, cause in ((yaml.safe_dump(kubeconfig), "log in first"), ("a: [\n", "line 2")):
        proxy.kubeconfig.write_text(text)
        with pytest.raises(SetupError) as raised:
            await check(proxy.kubeconfig)
        assert re.fullmatch(f"cannot log in with kubeconfig .*{cause}.*", str(raised.value))
