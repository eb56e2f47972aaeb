"""A simulated DRA driver: it publishes the GPUs that nodes ask for, and answers binding conditions.

It changes no slice that it did not publish, and no class that exists.
"""

import asyncio
import math
from collections import defaultdict
from contextlib import suppress
from functools import partial

from berth.kube.client.api import MERGE_PATCH, ApiError, Client, Json
from berth.sandbox.gpus import ATTACH, DRIVER, Attachment, Gpus, device_classes
from berth.sandbox.mirror import Mirror
from berth.sandbox.script import annotation
from berth.sandbox.simulator import Simulator, as_of, warning
from berth.sandbox.statuses import now

GROUP = "/apis/resource.k8s.io/v1"
CLAIMS = f"{GROUP}/resourceclaims"
CLASSES = f"{GROUP}/deviceclasses"
SLICES = f"{GROUP}/resourceslices"
MANAGED_BY, SANDBOX = "app.kubernetes.io/managed-by", "berth-sandbox"


class Driver(Simulator):
    """Without `dra_alpha` the API server would drop alpha fields, so it publishes none."""

    def __init__(self, api: Client, *, dra_alpha: bool) -> None:
        self._dra_alpha = dra_alpha
        self._nodes: dict[str, Json] = {}
        self._wanted: dict[str, Gpus | str] = {}
        """By node: its GPUs, or what is wrong with its annotations."""
        self._publishing: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._has_classes = False
        self._claims = Mirror(api, CLAIMS, changed=self._on_claim, removed=self._drop_plan)
        nodes = Mirror(api, "/api/v1/nodes", changed=self._on_node, removed=self._on_node_gone)
        super().__init__(api, nodes, self._claims)

    def _on_node(self, node: Json) -> None:
        name = node["metadata"]["name"]
        before, self._nodes[name] = self._nodes.get(name), node
        self._want(node, self._asked_for(node))
        if _attachment(before) != _attachment(node):
            for claim in self._claims.objects.values():
                if _node_of(claim) == name:
                    self._on_claim(claim)

    def _on_node_gone(self, node: Json) -> None:
        self._nodes.pop(node["metadata"]["name"], None)
        self._want(node, None)

    def _asked_for(self, node: Json) -> Gpus | str | None:
        try:
            gpus = Gpus.of(node)
        except ValueError as error:
            return str(error)
        if gpus and gpus.needs_alpha and not self._dra_alpha:
            return "shareable GPUs, MIG and binding conditions need `berth sandbox --dra-alpha`"
        return gpus

    def _want(self, node: Json, wanted: Gpus | str | None) -> None:
        name = node["metadata"]["name"]
        if self._wanted.pop(name, None) != wanted:
            self._plan(node, partial(self._publish, name))
        if wanted:
            self._wanted[name] = wanted

    async def _publish(self, name: str) -> None:
        """Replace the node's pool with a new generation, or with nothing."""
        own = {"labelSelector": f"{MANAGED_BY}={SANDBOX}", "fieldSelector": f"spec.nodeName={name}"}
        async with self._publishing[name]:
            old = await self._api.items(SLICES, own)
            wanted = self._wanted.get(name)
            if isinstance(wanted, Gpus):
                generation = 1 + max((at["spec"]["pool"]["generation"] for at in old), default=0)
                slices = _slices(self._nodes[name], wanted, generation)
                await self._create_classes()
                for each in slices:
                    await self._api.send("POST", SLICES, each)
            elif wanted:
                about = _reference(self._nodes[name])
                event = warning(about, "InvalidAnnotation", wanted, DRIVER)
                await self._api.send("POST", "/api/v1/namespaces/default/events", event)
            for each in old:
                await self._ensure("DELETE", f"{SLICES}/{each['metadata']['name']}")

    async def _create_classes(self) -> None:
        if not self._has_classes:
            for each in device_classes():
                await self._ensure("POST", CLASSES, each)
            self._has_classes = True

    async def _ensure(self, method: str, path: str, body: Json | None = None) -> None:
        """Create or delete an object, unless that has been done."""
        try:
            await self._api.send(method, path, body)
        except ApiError as error:
            if error.status not in (404, 409):
                raise

    def _on_claim(self, claim: Json) -> None:
        self._drop_plan(claim)
        attachment = _attachment(self._nodes.get(_node_of(claim)))
        if attachment and attachment.after < math.inf and (answers := _answers(claim, attachment)):
            self._plan(claim, partial(self._report, claim, answers), after=attachment.after)

    async def _report(self, claim: Json, answers: list[Json]) -> None:
        patch = as_of(claim) | {"status": {"devices": claim["status"].get("devices", []) + answers}}
        path = "{}/namespaces/{namespace}/resourceclaims/{name}/status"
        await self._api.send(
            "PATCH", path.format(GROUP, **claim["metadata"]), patch, content_type=MERGE_PATCH
        )


def _slices(node: Json, gpus: Gpus, generation: int) -> list[Json]:
    contents = gpus.slices()
    pool = {"name": gpus.node, "generation": generation, "resourceSliceCount": len(contents)}
    metadata = {"labels": {MANAGED_BY: SANDBOX}, "ownerReferences": [_reference(node)]}
    return [
        {
            "metadata": metadata | {"generateName": f"{gpus.node}-{DRIVER}-{index}-"},
            "spec": {"driver": DRIVER, "nodeName": gpus.node, "pool": pool, **content},
        }
        for index, content in enumerate(contents)
    ]


def _reference(node: Json) -> Json:
    identity = {key: node["metadata"][key] for key in ("name", "uid")}
    return {"apiVersion": "v1", "kind": "Node", **identity}


def _attachment(node: Json | None) -> Attachment | None:
    with suppress(ValueError):  # The node gets an event about it.
        return annotation(node, ATTACH, Attachment.parse, None) if node else None
    return None


def _node_of(claim: Json) -> str:
    """The one node that the claim is allocated for, or "" if there is no such node."""
    match claim.get("status", {}).get("allocation", {}).get("nodeSelector"):
        case {"nodeSelectorTerms": [{"matchFields": [{"operator": "In", "values": [str(name)]}]}]}:
            return name
    return ""


def _answers(claim: Json, attachment: Attachment) -> list[Json]:
    """A status for each allocated device that has binding conditions and no status yet."""

    def identity(entry: Json) -> Json:
        return {key: entry[key] for key in ("driver", "pool", "device", "shareID") if key in entry}

    status, answers = claim["status"], []
    answered = [identity(each) for each in status.get("devices", [])]
    field = "bindingFailureConditions" if attachment.fails else "bindingConditions"
    true = {"status": "True", "reason": "Simulated", "message": "", "lastTransitionTime": now()}
    for result in status["allocation"].get("devices", {}).get("results", []):
        if result.get(field) and identity(result) not in answered:
            answered.append(identity(result))
            conditions = [{"type": each, **true} for each in result[field]]
            answers.append(identity(result) | {"conditions": conditions})
    return answers
