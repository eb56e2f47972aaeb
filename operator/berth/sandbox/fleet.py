"""The nodes that a sandbox starts with."""

from berth.kube.client.api import Json

ZONES = ("zone-a", "zone-b")
NODES_PER_RACK = 2
RACKS_PER_BLOCK = 2
GPU_EVERY = 3
GPU_LABEL = "nvidia.com/gpu.product"
GPU_MODELS = ("H100", "A100")

PLAIN = {"cpu": "8", "memory": "32Gi"}
WITH_GPUS = {"cpu": "32", "memory": "256Gi", "nvidia.com/gpu": "8"}


def fleet(count: int) -> list[Json]:
    """Nodes dealt out to the zones in turn: two to a rack, four to a block. Each third has GPUs."""
    return [_node(index) for index in range(count)]


def _node(index: int) -> Json:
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
    if has_gpus:
        labels[GPU_LABEL] = GPU_MODELS[index // GPU_EVERY % len(GPU_MODELS)]
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "status": {"capacity": resources, "allocatable": resources},
    }
