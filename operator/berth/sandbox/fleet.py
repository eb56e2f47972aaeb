"""The nodes that a sandbox starts with."""

from berth.kube.client.api import Json
from berth.sandbox.gpu_mode import Mode
from berth.sandbox.gpus import GPU_COUNT, GPU_LABEL, GPU_MODE

ZONES = ("zone-a", "zone-b")
NODES_PER_RACK = 2
RACKS_PER_BLOCK = 2
GPU_EVERY = 3
GPUS_PER_NODE = "8"
GPU_MODELS = ("H100", "A100")

PLAIN = {"cpu": "8", "memory": "32Gi"}
WITH_GPUS = {"cpu": "32", "memory": "256Gi"}


def fleet(count: int, dra: Mode | None = None) -> list[Json]:
    """Nodes dealt out to the zones in turn: two to a rack, four to a block. Each third has GPUs.

    Those are allocatable, as from a device plugin, or with `dra` published by the simulated driver.
    """
    return [_node(index, dra) for index in range(count)]


def _node(index: int, dra: Mode | None) -> Json:
    name = f"node-{index + 1}"
    place, zone = divmod(index, len(ZONES))
    rack = place // NODES_PER_RACK
    has_gpus = (index + 1) % GPU_EVERY == 0
    size = WITH_GPUS if has_gpus else PLAIN
    resources = size | {"ephemeral-storage": "100Gi", "pods": "110"}
    labels = {
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": "amd64",
        "topology.kubernetes.io/zone": ZONES[zone],
        "sandbox.berth.dev/block": f"{ZONES[zone]}-block-{rack // RACKS_PER_BLOCK + 1}",
        "sandbox.berth.dev/rack": f"{ZONES[zone]}-rack-{rack + 1}",
    }
    metadata: Json = {"name": name, "labels": labels}
    if has_gpus:
        labels[GPU_LABEL] = GPU_MODELS[index // GPU_EVERY % len(GPU_MODELS)]
        if dra:
            metadata["annotations"] = {GPU_COUNT: GPUS_PER_NODE, GPU_MODE: dra.value}
        else:
            resources["nvidia.com/gpu"] = GPUS_PER_NODE
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": metadata,
        "status": {"capacity": resources, "allocatable": resources},
    }
