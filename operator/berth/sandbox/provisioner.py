"""A simulated external provisioner of volumes, which a StorageClass can make slow or failing.

It only creates and deletes PersistentVolumes. The real controller binds and releases them.
"""

import asyncio
import random
from dataclasses import dataclass
from functools import partial
from typing import Self

from berth.kube.client.api import MERGE_PATCH, Client, Json
from berth.sandbox.mirror import Mirror
from berth.sandbox.simulator import Simulator, as_of, warning
from berth.sandbox.units import seconds

PROVISIONER = "sandbox.berth.dev/disk"
# A CSI driver's name has no slash. Classes use this one to meet attach limits and capacity.
DRIVER = "disk.sandbox.berth.dev"

SELECTED_NODE = "volume.kubernetes.io/selected-node"
WANTED_FROM = "volume.kubernetes.io/storage-provisioner"
PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
CLASS = "volume.beta.kubernetes.io/storage-class"
TOPOLOGY_KEYS = {"zone": "topology.kubernetes.io/zone", "hostname": "kubernetes.io/hostname"}

VOLUMES = "/api/v1/persistentvolumes"
NO_NODE_RETRY_SECONDS = 1.0


@dataclass(frozen=True)
class Parameters:
    delay: float
    refuse_on: frozenset[str]
    topology_key: str

    @classmethod
    def of(cls, storage_class: Json) -> Self:
        given = storage_class.get("parameters", {})
        if unknown := given.keys() - {"delay", "refuse-on", "topology"}:
            raise ValueError(f"unknown parameter {min(unknown)}: use delay, refuse-on or topology")
        if (topology := given.get("topology", "zone")) not in TOPOLOGY_KEYS:
            raise ValueError(f"topology is {topology!r}: use zone or hostname")
        refuse_on = frozenset(given.get("refuse-on", "").replace(",", " ").split())
        return cls(seconds(given.get("delay", "0s")), refuse_on, TOPOLOGY_KEYS[topology])

    def refuses(self, node: Json) -> bool:
        return bool(self.refuse_on & {"*", node["metadata"]["name"]})


class Provisioner(Simulator):
    def __init__(self, api: Client) -> None:
        self._claims = Mirror(
            api, "/api/v1/persistentvolumeclaims", changed=self._on_claim, removed=self._drop_plan
        )
        volumes = Mirror(api, VOLUMES, changed=self._on_volume, removed=self._drop_plan)
        super().__init__(api, self._claims, volumes)

    def _on_claim(self, claim: Json) -> None:
        self._drop_plan(claim)
        is_open = (
            not claim["spec"].get("volumeName") and "deletionTimestamp" not in claim["metadata"]
        )
        if is_open and _annotation(claim, WANTED_FROM) in (PROVISIONER, DRIVER):
            self._plan(claim, partial(self._provision, claim))

    def _on_volume(self, volume: Json) -> None:
        if (
            _annotation(volume, PROVISIONED_BY) in (PROVISIONER, DRIVER)
            and volume["status"].get("phase") == "Released"
            and volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
            and "deletionTimestamp" not in volume["metadata"]
        ):
            path = f"{VOLUMES}/{volume['metadata']['name']}"
            options = {"preconditions": as_of(volume)["metadata"]}
            self._plan(volume, partial(self._api.send, "DELETE", path, options))

    async def _provision(self, claim: Json) -> None:
        name = _annotation(claim, CLASS) or claim["spec"]["storageClassName"]
        storage_class = await self._api.request(
            "GET", f"/apis/storage.k8s.io/v1/storageclasses/{name}"
        )
        selected = _annotation(claim, SELECTED_NODE)
        if not selected and storage_class["volumeBindingMode"] != "Immediate":
            return
        try:
            parameters = Parameters.of(storage_class)
        except ValueError as error:
            await self._complain(claim, f"StorageClass {name}: {error}")
            return

        await asyncio.sleep(parameters.delay)
        if selected:
            node = await self._api.get(f"/api/v1/nodes/{selected}")
        else:
            node = await self._choose_node(storage_class, parameters)
        if self._claims.objects.get(claim["metadata"]["uid"]) is not claim:
            return  # It has changed meanwhile, and was planned anew.
        if not node:
            self._plan(claim, partial(self._provision, claim), after=NO_NODE_RETRY_SECONDS)
        elif parameters.refuses(node):
            await self._complain(claim, f"StorageClass {name} refuses {node['metadata']['name']}")
            await self._give_back(claim)
        else:
            volume = _volume(claim, storage_class, _affinity(node, parameters.topology_key))
            await self._api.send("POST", VOLUMES, volume)

    async def _choose_node(self, storage_class: Json, parameters: Parameters) -> Json | None:
        """Any node that the class allows, and if possible one that it does not refuse."""
        nodes = await self._api.items("/api/v1/nodes")
        allowed = [node for node in nodes if _allows(storage_class, node)]
        willing = [node for node in allowed if not parameters.refuses(node)]
        return random.choice(willing or allowed) if allowed else None

    async def _give_back(self, claim: Json) -> None:
        """Removing the annotation is how a provisioner asks the scheduler for another node."""
        patch = as_of(claim)
        patch["metadata"]["annotations"] = {SELECTED_NODE: None}
        path = "/api/v1/namespaces/{namespace}/persistentvolumeclaims/{name}"
        await self._api.send(
            "PATCH", path.format(**claim["metadata"]), patch, content_type=MERGE_PATCH
        )

    async def _complain(self, claim: Json, message: str) -> None:
        metadata = claim["metadata"]
        event = warning(_reference(claim), "ProvisioningFailed", message, PROVISIONER)
        await self._api.send("POST", f"/api/v1/namespaces/{metadata['namespace']}/events", event)


def _annotation(item: Json, key: str) -> str:
    return str(item["metadata"].get("annotations", {}).get(key, ""))


def _reference(claim: Json) -> Json:
    identity = {key: claim["metadata"][key] for key in ("namespace", "name", "uid")}
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", **identity}


def _allows(storage_class: Json, node: Json) -> bool:
    labels = node["metadata"].get("labels", {})
    terms = storage_class.get("allowedTopologies")
    return not terms or any(
        all(labels.get(each["key"]) in each["values"] for each in term["matchLabelExpressions"])
        for term in terms
    )


def _affinity(node: Json, key: str) -> Json | None:
    """A node with no zone is a zone of its own. One with neither label gets a volume for all."""
    labels = node["metadata"].get("labels", {})
    for label in (key, TOPOLOGY_KEYS["hostname"]):
        if label in labels:
            expression = {"key": label, "operator": "In", "values": [labels[label]]}
            return {"required": {"nodeSelectorTerms": [{"matchExpressions": [expression]}]}}
    return None


def _volume(claim: Json, storage_class: Json, affinity: Json | None) -> Json:
    name = f"pvc-{claim['metadata']['uid']}"  # One name a claim, so a repeat is only a conflict.
    spec = claim["spec"]
    return {
        "metadata": {"name": name, "annotations": {PROVISIONED_BY: storage_class["provisioner"]}},
        "spec": {
            "capacity": {"storage": spec["resources"]["requests"]["storage"]},
            "accessModes": spec["accessModes"],
            "volumeMode": spec["volumeMode"],
            "volumeAttributesClassName": spec.get("volumeAttributesClassName") or None,
            "storageClassName": storage_class["metadata"]["name"],
            "persistentVolumeReclaimPolicy": storage_class["reclaimPolicy"],
            "claimRef": _reference(claim),
            "csi": {"driver": DRIVER, "volumeHandle": name},
            "nodeAffinity": affinity,
        },
    }
