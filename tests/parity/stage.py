"""Putting a scene into the API server, reading it back, and clearing it away."""

import asyncio

from berth.kube.client.api import MERGE_PATCH
from tests.e2e.kinds import discover


class Stage:
    """No controller and no kubelet runs, so every object stays exactly as it is put."""

    def __init__(self, api, kinds):
        """`kinds` are those that scenes are made of."""
        self._api = api
        self._used = kinds
        self._namespaces = []
        self._kinds = {}
        self._uids = {}
        self._finalized = []

    async def open(self, lasting):
        """`lasting` are the objects that all scenes share, with their namespaces."""
        self._kinds = await discover(self._api)
        self._namespaces = [e["metadata"]["name"] for e in lasting if e["kind"] == "Namespace"]
        await self.put(lasting)

    async def put(self, manifests):
        for owned in (False, True):
            batch = [each for each in manifests if ("ownerReferences" in each["metadata"]) == owned]
            await asyncio.gather(*map(self._create, batch))

    async def stored(self, kinds=None):
        found = []
        for name in kinds or ("Namespace", *self._used):
            kind = self._kinds[name]
            names = {"apiVersion": f"{kind.group}/{kind.version}".lstrip("/"), "kind": name}
            found += [names | item for item in await self._api.items(kind.path())]
        return found

    async def ungate(self):
        """Remove every pod's scheduling gates."""
        found = [pod["metadata"] for pod in await self.stored(["Pod"])]
        paths = [self._kinds["Pod"].path(each["namespace"], each["name"]) for each in found]
        await asyncio.gather(
            *(self._patch(at, {"spec": {"schedulingGates": None}}) for at in paths)
        )

    async def clear(self):
        while self._finalized:
            await self._patch(self._finalized.pop(), {"metadata": {"finalizers": None}})
        paths = {self._kinds[kind].path(each) for kind in self._used for each in self._namespaces}
        now = {"gracePeriodSeconds": 0}
        await asyncio.gather(*(self._api.send("DELETE", each, now, timeout=60) for each in paths))

    async def _create(self, manifest):
        """A status and a deletion take requests of their own, and an owner is named by its UID."""
        kind, metadata = self._kinds[manifest["kind"]], dict(manifest["metadata"])
        deleted = metadata.pop("deletionTimestamp", None)
        for owner in metadata.get("ownerReferences", ()):
            owner["uid"] = self._uids[owner["kind"], owner["name"]]
        folder, body = kind.path(metadata.get("namespace")), manifest | {"metadata": metadata}
        strict = {"fieldValidation": "Strict"}
        stored = await self._api.request("POST", folder, body, query=strict, timeout=60)
        self._uids[manifest["kind"], metadata["name"]] = stored["metadata"]["uid"]
        path = f"{folder}/{metadata['name']}"
        if "status" in manifest:
            await self._patch(f"{path}/status", {"status": manifest["status"]})
        if deleted:
            await self._api.send("DELETE", path, timeout=60)
        if "finalizers" in metadata:
            self._finalized.append(path)

    async def _patch(self, path, patch):
        await self._api.send("PATCH", path, patch, content_type=MERGE_PATCH, timeout=60)
