"""Small clusters with DRA devices, and pods that ask for them."""

from berth.model.claims import ResourceClaim
from tests import devices as dra
from tests.objects import node
from tests.world import World

CLASS = "deviceclass.resource.kubernetes.io/gpu.nvidia.com"
ATTRIBUTES = f"device.attributes['{dra.DRIVER}']"


def numbered(index):
    return f"{ATTRIBUTES}.uuid == 'GPU-{index}'"


def share(memory):
    return dra.request(capacity={"memory": memory})


def cluster(*more, gpus=2, nodes="a", shareable=False, **config):
    """Nodes of 16 cpus, and the templates `one`, `two` and `quarter`."""
    return World(
        dra.gpu_class(),
        dra.mig_class(),
        dra.claim_template("one"),
        dra.claim_template("two", dra.request(count=2)),
        dra.claim_template("quarter", share("10Gi")),
        *(node(name, 16) for name in nodes),
        *(dra.gpu_slice(name, gpus, shareable=shareable) for name in nodes if gpus),
        *more,
        **config,
    ).settle()


def pod(name, template="one", **options):
    return dra.pod(name, templates=[template], **options)


def asking(name, *requests, constraints=None, **options):
    """A pod, and a claim of the same name."""
    return dra.claim(name, *requests, constraints=constraints), dra.pod(name, name, **options)


def gang(name, size, template="one", **options):
    declared = {"berth.dev/gang": name, "berth.dev/gang-min": str(size)}
    return [pod(f"{name}-{n}", template, annotations=declared, **options) for n in range(size)]


def one_by_one(world, *manifests):
    for each in manifests:
        world.add(*each if isinstance(each, tuple) else [each]).settle()
    return world


def allocated(world):
    return sorted(each.name for each in world.all(ResourceClaim) if each.results is not None)
