"""What `kubectl apply -k manifests/` installs, and what the ServiceAccount may then do."""

import json
import re

import aiohttp
import pytest
import yaml

from berth.kube.client.api import MERGE_PATCH, STRATEGIC_PATCH, ApiError, Client
from berth.kube.client.login import Login
from berth.kube.write.queue import URGENT_AT_ONCE
from berth.model.settings import Settings
from berth.sandbox.install import NAMESPACE, shipped
from berth.service import config
from tests.objects import container, node, pod

DRY_RUN = {"dryRun": "All"}


async def rendered(plane, folder):
    return list(yaml.safe_load_all(await plane.kubectl("kustomize", folder)))


async def test_the_base_applies_and_its_pods_pass_the_restricted_level(cluster):
    plane, base = cluster.plane, shipped("manifests")
    await plane.kubectl("apply", "-k", base, "--dry-run=server", "--warnings-as-errors")
    objects = await rendered(plane, base)
    definitions = [each for each in objects if each["kind"] == "CustomResourceDefinition"]
    assert len(definitions) == len(list(shipped("crds").glob("*.yaml")))

    by_kind = {each["kind"]: each for each in objects}
    template = by_kind["Deployment"]["spec"]["template"]
    mounted = template["spec"]["volumes"][0]["configMap"]["name"]
    assert mounted == by_kind["ConfigMap"]["metadata"]["name"]
    replica = {"metadata": {"name": "replica"}, "spec": template["spec"]}
    await cluster.api.send("POST", f"/api/v1/namespaces/{NAMESPACE}/pods", replica, query=DRY_RUN)
    (scope,) = by_kind["ResourceQuota"]["spec"]["scopeSelector"]["matchExpressions"]
    assert template["spec"]["priorityClassName"] in scope["values"]
    assert config.load(base / "config.yaml") == config.load_or_shipped(None)


async def test_the_lease_and_the_other_requests_each_have_their_priority_level(cluster, account):
    login = await Login.load(account)

    async def classed(path):
        async with (
            aiohttp.ClientSession(headers={"Authorization": login.authorization}) as session,
            session.get(login.server + path, ssl=login.tls()) as reply,
        ):
            return [
                reply.headers[f"X-Kubernetes-PF-{n}-UID"] for n in ("FlowSchema", "PriorityLevel")
            ]

    async def goes_by(path, schema, level):
        found = (
            await cluster.get("FlowSchema", schema),
            await cluster.get("PriorityLevelConfiguration", level),
        )
        return await classed(path) == [each["metadata"]["uid"] for each in found]

    lease = f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases/berth"
    await cluster.until(lambda: goes_by(lease, "berth-leader-election", "leader-election"))
    assert await goes_by("/api/v1/pods", "berth", "berth")
    metrics = (await cluster.api.send("GET", "/metrics", accept="text/plain")).decode()
    (least,) = re.findall(r'flowcontrol_lower_limit_seats{priority_level="berth"} (\d+)', metrics)
    assert int(least) > URGENT_AT_ONCE


async def test_the_monitoring_overlay_renders(plane):
    kinds = {each["kind"] for each in await rendered(plane, shipped("manifests") / "monitoring")}
    assert kinds == {"Service", "ServiceMonitor", "PrometheusRule", "ConfigMap"}


async def test_the_account_can_only_create_placeholders_and_claim_pods(cluster, account):
    await cluster.create(node("n1"), pod("tenant", 1, annotations={"kept": "1"}))
    pods = await cluster.path("Pod")
    image = Settings().reservations.placeholder_image
    inert = container(image=image, securityContext={"allowPrivilegeEscalation": False})

    def placeholder(main=inert, **spec):
        made = pod("p", labels={"berth.dev/placeholder": "true"}, containers=[main])
        owner = {"apiVersion": "berth.dev/v1alpha1", "kind": "Reservation", "name": "r", "uid": "1"}
        made["metadata"]["ownerReferences"] = [owner]
        confined = {
            "automountServiceAccountToken": False,
            "securityContext": {"runAsNonRoot": True},
        }
        made["spec"] |= confined | spec
        return made

    async with Client(await Login.load(account)) as api:

        async def create(manifest):
            await api.send("POST", pods, manifest, query=DRY_RUN)

        async def patch(body, how=MERGE_PATCH):
            await api.send("PATCH", f"{pods}/tenant", body, content_type=how)

        async def enforced():
            try:
                await create(pod("ordinary"))
            except ApiError as error:
                return "only the placeholder" in str(error)

        await cluster.until(enforced)
        await create(placeholder())
        with pytest.raises(ApiError, match="image must be"):
            await create(placeholder(inert | {"image": "other"}))
        for manifest in (
            placeholder(inert | {"command": ["sh"]}),
            placeholder(inert | {"securityContext": {"privileged": True}}),
            placeholder(automountServiceAccountToken=True),
            placeholder(hostPID=True),
            placeholder(volumes=[{"name": "s", "secret": {"secretName": "s"}}]),
        ):
            with pytest.raises(ApiError, match="no commands, credentials"):
                await create(manifest)

        for prefix in ("berth.dev/", "scheduling.koordinator.sh/"):
            for value in (json.dumps({"name": "owner"}), None):
                claim = {f"{prefix}reservation-current-owner": value}
                await patch({"metadata": {"annotations": claim}})
        for body in (
            {"metadata": {"annotations": {"added": "1"}}},
            {"metadata": {"annotations": {"kept": "2"}}},
            {"metadata": {"annotations": {"kept": None}}},
            {"metadata": {"labels": {"added": "1"}}},
            {"metadata": {"finalizers": ["example.com/stay"]}},
            {"spec": {"containers": [{"name": "main", "image": "other"}]}},
        ):
            with pytest.raises(ApiError, match="may change only"):
                await patch(body, STRATEGIC_PATCH)
