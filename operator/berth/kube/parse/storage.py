"""Claims, volumes, storage classes and the CSI objects."""

from berth.kube.parse import selectors
from berth.kube.parse.values import EMPTY, Invalid, Json, amounts, identity
from berth.model.objects import ObjectRef
from berth.model.selectors import NOBODY, Requirement, Selector
from berth.model.storage import (
    PV,
    PVC,
    CSIDriver,
    CSINode,
    CSIStorageCapacity,
    StorageClass,
    VolumeAttachment,
)

SELECTED_NODE = "volume.kubernetes.io/selected-node"

_BETA_CLASS = "volume.beta.kubernetes.io/storage-class"
# In-tree plugins that CSI drivers have replaced: the source's field, its handle, the provisioner.
_MIGRATED = {
    "ebs.csi.aws.com": ("awsElasticBlockStore", "volumeID", "kubernetes.io/aws-ebs"),
    "pd.csi.storage.gke.io": ("gcePersistentDisk", "pdName", "kubernetes.io/gce-pd"),
    "disk.csi.azure.com": ("azureDisk", "diskURI", "kubernetes.io/azure-disk"),
    "cinder.csi.openstack.org": ("cinder", "volumeID", "kubernetes.io/cinder"),
    "pxd.portworx.com": ("portworxVolume", "volumeID", "kubernetes.io/portworx-volume"),
}
MIGRATED_SOURCES = tuple(field for field, _, _ in _MIGRATED.values())


def claim(raw: Json) -> PVC:
    metadata, spec = raw["metadata"], raw["spec"]
    annotations = metadata.get("annotations") or EMPTY
    owners = metadata.get("ownerReferences") or ()
    return PVC(
        **_common(raw),
        size=amounts(spec.get("resources", EMPTY).get("requests"), "requests").get("storage", 0),
        selector=_selector(spec.get("selector", EMPTY)),
        volume=spec.get("volumeName", ""),
        bound=bool(spec.get("volumeName")) and "pv.kubernetes.io/bind-completed" in annotations,
        selected_node=annotations.get(SELECTED_NODE, ""),
        controller_uid=next((each["uid"] for each in owners if each.get("controller")), ""),
        lost=raw.get("status", EMPTY).get("phase") == "Lost",
    )


def volume(raw: Json) -> PV:
    spec = raw["spec"]
    required, ref = spec.get("nodeAffinity", EMPTY).get("required"), spec.get("claimRef")
    csi = spec.get("csi", EMPTY)
    driver, handle = migrated(spec) or (csi.get("driver", ""), csi.get("volumeHandle", ""))
    affinity = None
    if required is not None:
        terms = required.get("nodeSelectorTerms")
        affinity = selectors.node_terms(terms, "nodeAffinity", strict=False, fields=False)
    return PV(
        **_common(raw),
        size=amounts(spec.get("capacity"), "capacity").get("storage", 0),
        labels=raw["metadata"].get("labels") or EMPTY,
        affinity=affinity,
        claim=ObjectRef(ref.get("namespace", ""), ref.get("name", ""), ref.get("uid", ""))
        if ref
        else None,
        available=raw.get("status", EMPTY).get("phase") == "Available",
        driver=driver,
        handle=handle,
    )


def migrated(source: Json) -> tuple[str, str] | None:
    """The CSI driver and volume handle for an in-tree volume source that was migrated to CSI."""
    for name, (field, key, _) in _MIGRATED.items():
        if disk := source.get(field):
            return name, disk.get(key, "")
    return None


def storage_class(raw: Json) -> StorageClass:
    provisioner = raw["provisioner"]
    terms = [each.get("matchLabelExpressions") or () for each in raw.get("allowedTopologies") or ()]
    topologies = tuple(
        tuple(Requirement(each["key"], "In", frozenset(each["values"])) for each in term)
        for term in terms
        if term
    )
    return StorageClass(
        **identity(raw),
        provisioner=provisioner,
        driver=next(
            (name for name, old in _MIGRATED.items() if old[2] == provisioner), provisioner
        ),
        waits_for_pod=raw.get("volumeBindingMode") == "WaitForFirstConsumer",
        topologies=topologies if terms else None,
    )


def driver(raw: Json) -> CSIDriver:
    return CSIDriver(
        **identity(raw),
        reports_capacity=raw["spec"].get("storageCapacity", False),
        required_on_node=raw["spec"].get("preventPodSchedulingIfMissing", False),
    )


def capacity(raw: Json) -> CSIStorageCapacity:
    sizes = amounts({key: raw[key] for key in ("capacity", "maximumVolumeSize") if key in raw}, "")
    return CSIStorageCapacity(
        **identity(raw),
        storage_class=raw["storageClassName"],
        topology=_selector(raw.get("nodeTopology")),
        free=sizes.get("capacity"),
        largest=sizes.get("maximumVolumeSize"),
    )


def attach_limits(raw: Json) -> CSINode:
    drivers = raw["spec"].get("drivers") or ()
    counts = {each["name"]: each.get("allocatable", EMPTY).get("count") for each in drivers}
    limited = {name: count for name, count in counts.items() if count is not None}
    return CSINode(**identity(raw), counts=limited, drivers=frozenset(counts))


def attachment(raw: Json) -> VolumeAttachment:
    spec = raw["spec"]
    name = spec["source"].get("persistentVolumeName", "")
    return VolumeAttachment(**identity(raw), node=spec["nodeName"], volume=name)


def _common(raw: Json) -> Json:
    metadata, spec = raw["metadata"], raw["spec"]
    annotations = metadata.get("annotations") or EMPTY
    return identity(raw) | {
        "storage_class": annotations.get(_BETA_CLASS, spec.get("storageClassName") or ""),
        "access_modes": frozenset(spec.get("accessModes") or ()),
        "mode": spec.get("volumeMode") or "Filesystem",
        "attributes_class": spec.get("volumeAttributesClassName") or "",
        "terminating": "deletionTimestamp" in metadata,
    }


def _selector(raw: Json | None) -> Selector:
    try:
        return selectors.selector(raw, "selector")
    except Invalid:
        return NOBODY
