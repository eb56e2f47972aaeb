"""Builders of placement constraints, and a way to ask where a pod may go."""

from berth.kube import kinds
from berth.placement.base import View
from berth.placement.filter import PodFilter
from tests.objects import HOSTNAME, ZONE, claim, manifest, volume
from tests.world import stored

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
DRIVER = "disk.sandbox.berth.dev"
NO_PROVISIONER = "kubernetes.io/no-provisioner"
STORAGE = "storage.k8s.io/v1"


def allowed(world, model):
    """The names of the nodes where a pod like this could be bound now."""
    ledger = world.settle().ledger
    mask = PodFilter(ledger, kinds.parse(stored(model))).nodes(View.IDLE)
    return {room.name for room in ledger.nodes if mask[room.row]}


def expression(key, operator, *values):
    return {"key": key, "operator": operator, "values": list(values)}


def on_nodes(*terms):
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": list(terms)}}}


def term(app, key=HOSTNAME, **fields):
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key} | fields


def beside(*terms):
    return {"podAffinity": {REQUIRED: list(terms)}}


def apart(*terms):
    return {"podAntiAffinity": {REQUIRED: list(terms)}}


def spread(app, key=ZONE, **fields):
    defaults = {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    return {"topologySpreadConstraints": [term(app, key) | defaults | fields]}


def free_volume(name, *arguments, **options):
    return volume(name, *arguments, **options) | {"status": {"phase": "Available"}}


def bound_claim(name, storage_class="", *, access="ReadWriteOnce", **place):
    """A claim and its volume, `pv-<name>`, as the controller leaves them."""
    done, ref = {"pv.kubernetes.io/bind-completed": "yes"}, {"namespace": "default", "name": name}
    return (
        volume(f"pv-{name}", storage_class, access=access, claimRef=ref, **place),
        claim(name, storage_class, access=access, annotations=done, volumeName=f"pv-{name}"),
    )


def attach_limit(node, count):
    driver = {"name": DRIVER, "nodeID": node, "allocatable": {"count": count}}
    return manifest(STORAGE, "CSINode", node, spec={"drivers": [driver]})


def attachment(volume, node):
    spec = {"attacher": DRIVER, "nodeName": node, "source": {"persistentVolumeName": volume}}
    return manifest(STORAGE, "VolumeAttachment", f"{volume}-{node}", spec=spec)


def csi_driver(*, reports_capacity=True):
    return manifest(STORAGE, "CSIDriver", DRIVER, spec={"storageCapacity": reports_capacity})


def capacity(storage_class, zone, size, **fields):
    fields |= {"storageClassName": storage_class, "nodeTopology": {"matchLabels": {ZONE: zone}}}
    return manifest(STORAGE, "CSIStorageCapacity", zone, capacity=size, **fields)
