"""Removes what a test left in the shared control plane, without waiting on slow controllers."""

import asyncio

from berth.kube.client.api import MERGE_PATCH, ApiError
from tests.e2e.kinds import discover

# Kinds that controllers, Berth or kubectl may have made. Owners come before what they create.
USUAL = (
    "Deployment",
    "ReplicaSet",
    "StatefulSet",
    "DaemonSet",
    "Job",
    "Pod",
    "ResourceClaimTemplate",
    "ResourceClaim",
    "ResourceSlice",
    "DeviceClass",
    "DeviceTaintRule",
    "PersistentVolumeClaim",
    "PersistentVolume",
    "StorageClass",
    "PriorityClass",
    "PodDisruptionBudget",
    "Node",
    "Lease",
    "Event",
)
# Controllers put these back for as long as their namespace exists.
FURNITURE = {("serviceaccounts", "default"), ("configmaps", "kube-root-ca.crt")}
NOW = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}


async def census(api):
    """The UIDs of all that exists. Taken before the first test, it is what a sweep spares."""
    kinds = set((await discover(api)).values())
    return {item["metadata"]["uid"] for kind in kinds for item in await _items(api, kind)}


async def sweep(cluster, spared):
    api, known = cluster.api, await discover(cluster.api)
    namespaces = known["Namespace"]
    custom = [kind for kind in known.values() if kind.group == "berth.dev"]
    usual = [known[name] for name in USUAL if name in known]
    kinds = dict.fromkeys([*custom, *usual, *cluster.created_kinds])
    kinds.pop(namespaces, None)

    async def leftovers(kind):
        return [
            item
            for item in await _items(api, kind)
            if item["metadata"]["uid"] not in spared
            and (kind.plural, item["metadata"]["name"]) not in FURNITURE
        ]

    async def nothing_left():
        clean = True
        for kind in kinds:
            items = await leftovers(kind)
            await asyncio.gather(*(_remove(api, kind, item) for item in items))
            clean = clean and not items
        return clean

    await cluster.until(nothing_left, "the test's objects to be deleted")
    for item in await leftovers(namespaces):
        await _remove_namespace(api, namespaces.path(name=item["metadata"]["name"]))


async def _items(api, kind):
    try:
        items = await api.items(kind.path())
    except ApiError as error:
        if error.status in (404, 405):  # Its definition is gone, or it cannot be listed.
            return []
        raise
    return [item for item in items if "uid" in item["metadata"]]


async def _remove(api, kind, item):
    metadata = item["metadata"]
    path = kind.path(metadata.get("namespace"), metadata["name"])
    try:
        await api.send("DELETE", path, NOW)
        if metadata.get("finalizers"):
            patch = {"metadata": {"finalizers": None}}
            await api.send("PATCH", path, patch, content_type=MERGE_PATCH)
    except ApiError as error:
        if error.status not in (404, 409):
            raise


async def _remove_namespace(api, path):
    """The namespace controller would take five seconds, and try every kind that there is."""
    doomed = await api.request("DELETE", path)
    del doomed["metadata"]["resourceVersion"]
    await api.send("PUT", f"{path}/finalize", doomed | {"spec": {"finalizers": []}})
