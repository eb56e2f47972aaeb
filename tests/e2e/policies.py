"""Admission policies that refuse one of Berth's writes, and a webhook that hangs."""

import asyncio
from contextlib import asynccontextmanager, suppress

from berth.kube.client.api import ApiError
from berth.sandbox.processes import LOOPBACK
from tests.objects import manifest

VERSION = "admissionregistration.k8s.io/v1"


def refusal(name, operation, resource, condition, **match):
    """A policy, and its binding, against the requests that match a CEL expression and `match`."""
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": [operation]}
    policy = {
        "matchConstraints": {"resourceRules": [rule | {"resources": [resource]}], **match},
        "validations": [{"expression": f"!({condition})", "message": "not allowed here"}],
    }
    binding = {"policyName": name, "validationActions": ["Deny"]}
    return (
        manifest(VERSION, "ValidatingAdmissionPolicy", name, spec=policy),
        manifest(VERSION, "ValidatingAdmissionPolicyBinding", name, spec=binding),
    )


def protecting(cluster, name):
    """Nobody may delete this pod, which must exist."""

    async def delete():
        await cluster.api.send("DELETE", await cluster.path("Pod", name), {"dryRun": ["All"]})

    policy = refusal("protect", "DELETE", "pods", f"request.name == '{name}'")
    return _in_force(cluster, policy, delete)


def unbindable(cluster, name):
    """Nobody may bind a pod of this name."""

    async def bind():
        body = {"metadata": {"name": name}, "target": {"kind": "Node", "name": "any"}}
        path = f"{await cluster.path('Pod', name)}/binding"
        await cluster.api.send("POST", path, body, query={"dryRun": "All"})

    policy = refusal("unbindable", "CREATE", "pods/binding", f"request.name == '{name}'")
    return _in_force(cluster, policy, bind)


@asynccontextmanager
async def _in_force(cluster, policy, probe):
    async def refused():
        try:
            await probe()
        except ApiError as error:
            return "not allowed here" in str(error)
        return False

    async def allowed():
        return not await refused()

    await cluster.create(*policy)
    await cluster.until(refused)
    try:
        yield
    finally:
        await cluster.delete(policy[1]["kind"], policy[1]["metadata"]["name"])
        await cluster.until(allowed)


@asynccontextmanager
async def hanging_bindings(api, namespace):
    """A webhook on one namespace's Bindings that never answers. Gives its connections so far."""
    connections = []
    hooks = f"/apis/{VERSION}/validatingwebhookconfigurations"
    server = await asyncio.start_server(lambda _, writer: connections.append(writer), LOOPBACK)
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"]}
    webhook = {
        "name": "hangs.example.com",
        "clientConfig": {"url": f"https://{LOOPBACK}:{server.sockets[0].getsockname()[1]}"},
        "rules": [rule | {"resources": ["pods/binding"]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "timeoutSeconds": 30,
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    made = manifest(VERSION, "ValidatingWebhookConfiguration", "hangs", webhooks=[webhook])
    await api.send("POST", hooks, made)
    try:
        probe = {"metadata": {"name": "probe"}, "target": {"name": "any"}}
        path = f"/api/v1/namespaces/{namespace}/pods/probe/binding"
        async with asyncio.timeout(30):
            while not connections:
                with suppress(ApiError):
                    await api.send("POST", path, probe, timeout=0.2)
        yield connections
    finally:
        await api.send("DELETE", f"{hooks}/hangs")
        server.close()
        for each in connections:
            each.close()
