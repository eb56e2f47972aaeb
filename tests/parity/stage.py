"""Putting a scene into the API server, reading it back, and clearing it away."""

import asyncio

from berth.kube.client.api import MERGE_PATCH
from tests import objects
from tests.e2e.kinds import discover
from tests.parity import pods

_KINDS = (
    *("Node", "Pod", "PersistentVolume", "PersistentVolumeClaim", "StorageClass"),
    *("CSIDriver", "CSINode", "CSIStorageCapacity", "VolumeAttachment"),
)


class Stage:
    """No controller and no kubelet runs, so every object stays exactly as it is put."""

    def __init__(self, api):
        self._api = api
        self._kinds = {}
        self._uids = {}
        self._finalized = []

    async def open(self):
        self._kinds = await discover(self._api)
        namespaces = [objects.namespace(*each) for each in pods.NAMESPACES.items()]
        await self.put([*namespaces, pods.SANDBOXED])

    async def put(self, manifests):
        for owned in (False, True):
            batch = [each for each in manifests if ("ownerReferences" in each["metadata"]) == owned]
            await asyncio.gather(*map(self._create, batch))

    async def stored(self, kinds=("Namespace", *_KINDS)):
        found = []
        for name in kinds:
            kind = self._kinds[name]
            names = {"apiVersion": f"{kind.group}/{kind.version}".lstrip("/"), "kind": name}
            found += [names | item for item in await self._api.items(kind.path())]
        return found

    async def clear(self):
        while self._finalized:
            await self._patch(self._finalized.pop(), {"metadata": {"finalizers": None}})
        paths = {self._kinds[kind].path(each) for kind in _KINDS for each in pods.NAMESPACES}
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
