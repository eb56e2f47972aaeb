"""Every kind of object that Berth reads, with its API path and its parser."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from berth.kube.client.api import Client
from berth.kube.parse import (
    claims,
    cluster,
    devices,
    fields,
    flavors,
    gangs,
    maintenance,
    pods,
    positions,
    queues,
    reservations,
    topologies,
    usage,
    workloads,
)
from berth.kube.parse import storage as parse_storage
from berth.kube.parse.values import Json
from berth.model import storage
from berth.model.claims import ResourceClaim, ResourceClaimTemplate
from berth.model.devices import DeviceClass, DeviceTaintRule, ResourceSlice
from berth.model.flavors import Flavor
from berth.model.gangs import Gang
from berth.model.maintenance import MaintenanceWindow
from berth.model.objects import (
    KOORDINATOR,
    KOORDINATOR_GANGS,
    KUBERNETES_GANGS,
    PLUGINS,
    VOLCANO,
    CustomObject,
    DisruptionBudget,
    KindKey,
    Namespace,
    Node,
    Object,
)
from berth.model.pods import Pod
from berth.model.queues import Queue
from berth.model.reservations import Reservation, ReservationSet
from berth.model.topology import HyperNode, Topology
from berth.model.usage import Usage
from berth.model.workloads import Workload


def api_root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


@dataclass(frozen=True, eq=False)
class Kind:
    api_version: str
    name: str
    plural: str
    model: type[Object]
    parser: Callable[[Json], Object]
    optional: bool = False
    """The cluster need not serve it. Its CRD may be installed or removed at any time."""
    decoders: fields.Decoders = fields.WHOLE
    other_versions: tuple[str, ...] = ()
    """Those to try, in turn, if this one is not served."""

    def parse(self, raw: Json) -> Object:
        if self.optional and "kind" not in raw:  # The items of a built-in kind's list have none.
            raw = raw | {"apiVersion": self.api_version, "kind": self.name}
        return self.parser(raw)

    @cached_property
    def versions(self) -> tuple["Kind", ...]:
        """This kind in each version that Berth can read."""
        others = (f"{self.group}/{each}" for each in self.other_versions)
        return self, *(replace(self, api_version=each, other_versions=()) for each in others)

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def version(self) -> str:
        return self.api_version.rpartition("/")[2]

    @property
    def key(self) -> KindKey:
        return self.model, self.name if self.model is Workload else self.group

    @property
    def root(self) -> str:
        return api_root(self.api_version)

    @property
    def essential(self) -> bool:
        """Whether every placement depends on it. Without any other kind, some can go on."""
        return self.model in (Namespace, Node, Pod, Queue, Reservation) and not self.optional

    @property
    def resource(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural

    def path(self, namespace: str = "", name: str = "") -> str:
        root, scope = self.root, f"/namespaces/{namespace}" if namespace else ""
        return f"{root}{scope}/{self.plural}/{name}" if name else f"{root}{scope}/{self.plural}"

    def owns(self, value: Object) -> bool:
        if isinstance(value, Workload):
            return (value.api_version, value.kind) == (self.api_version, self.name)
        return not isinstance(value, CustomObject) or value.group == self.group


_BERTH, _STORAGE = "berth.dev/v1alpha1", "storage.k8s.io/v1"
_VOLCANO, _PLUGINS = f"{VOLCANO}/v1beta1", f"{PLUGINS}/v1alpha1"
_DRA = "resource.k8s.io/v1"
_KOORDINATOR = f"{KOORDINATOR}/v1alpha1"

# fmt: off
PODS = Kind("v1", "Pod", "pods", Pod, pods.pod, decoders=fields.decoders(fields.POD))
CLAIMS = Kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims", storage.PVC,
              parse_storage.claim)
VOLUMES = Kind("v1", "PersistentVolume", "persistentvolumes", storage.PV, parse_storage.volume)
RESERVATIONS = Kind(_BERTH, "Reservation", "reservations", Reservation, reservations.reservation)
USAGES = Kind(_BERTH, "Usage", "usages", Usage, usage.usage, optional=True)
RESOURCE_CLAIMS = Kind(_DRA, "ResourceClaim", "resourceclaims", ResourceClaim, claims.claim,
                       optional=True, decoders=fields.decoders(fields.DRA))

KINDS = (
    Kind("v1", "Namespace", "namespaces", Namespace, cluster.namespace),
    Kind("v1", "Node", "nodes", Node, cluster.node, decoders=fields.decoders(fields.NODE)),
    Kind("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", DisruptionBudget,
         cluster.budget),
    Kind(_STORAGE, "StorageClass", "storageclasses", storage.StorageClass,
         parse_storage.storage_class),
    Kind(_STORAGE, "CSIDriver", "csidrivers", storage.CSIDriver, parse_storage.driver),
    Kind(_STORAGE, "CSINode", "csinodes", storage.CSINode, parse_storage.attach_limits),
    Kind(_STORAGE, "CSIStorageCapacity", "csistoragecapacities", storage.CSIStorageCapacity,
         parse_storage.capacity),
    Kind(_STORAGE, "VolumeAttachment", "volumeattachments", storage.VolumeAttachment,
         parse_storage.attachment),
    VOLUMES,
    CLAIMS,
    Kind(_DRA, "DeviceClass", "deviceclasses", DeviceClass, devices.device_class, optional=True),
    Kind(_DRA, "DeviceTaintRule", "devicetaintrules", DeviceTaintRule, devices.taint_rule,
         optional=True, other_versions=("v1beta2", "v1alpha3")),
    Kind(_DRA, "ResourceSlice", "resourceslices", ResourceSlice, devices.resource_slice,
         optional=True, decoders=fields.decoders(fields.DRA)),
    Kind(_DRA, "ResourceClaimTemplate", "resourceclaimtemplates", ResourceClaimTemplate,
         claims.template, optional=True),
    RESOURCE_CLAIMS,
    Kind(_BERTH, "Queue", "queues", Queue, queues.queue),
    Kind(_BERTH, "Flavor", "flavors", Flavor, flavors.flavor, optional=True),
    Kind(_BERTH, "ReservationSet", "reservationsets", ReservationSet, reservations.reservation_set),
    RESERVATIONS,
    USAGES,
    Kind(_BERTH, "MaintenanceWindow", "maintenancewindows", MaintenanceWindow, maintenance.window,
         optional=True),
    Kind(_VOLCANO, "Queue", "queues", Queue, queues.queue, optional=True),
    Kind(_VOLCANO, "PodGroup", "podgroups", Gang, gangs.gang, optional=True),
    Kind(_PLUGINS, "PodGroup", "podgroups", Gang, gangs.gang, optional=True),
    Kind(_KOORDINATOR, "Reservation", "reservations", Reservation, reservations.reservation,
         optional=True),
    Kind(f"{KOORDINATOR_GANGS}/v1alpha1", "PodGroup", "podgroups", Gang, gangs.gang, optional=True),
    Kind(f"{KUBERNETES_GANGS}/v1beta1", "PodGroup", "podgroups", Gang, gangs.kubernetes_gang,
         optional=True, other_versions=("v1", "v1alpha3", "v1alpha2")),
    Kind(_BERTH, "Topology", "topologies", Topology, topologies.topology, optional=True),
    Kind("kueue.x-k8s.io/v1beta2", "Topology", "topologies", Topology, topologies.topology,
         optional=True, other_versions=("v1beta1", "v1alpha1")),
    Kind("kai.scheduler/v1alpha1", "Topology", "topologies", Topology, topologies.topology,
         optional=True),
    Kind("topology.volcano.sh/v1alpha1", "HyperNode", "hypernodes", HyperNode,
         topologies.hyper_node, optional=True),
    *(Kind(version, name, f"{name.lower()}s", Workload, workloads.workload, optional=True)
      for version, name in positions.WATCHED_KINDS),
    PODS,
)
# fmt: on

_BY_NAME = {(each.api_version, each.name): each for kind in KINDS for each in kind.versions}


def kind_of(value: Object) -> Kind:
    if type(value) is Pod:
        return PODS
    if isinstance(value, Gang) and value.api_version:
        return _BY_NAME[value.api_version, "PodGroup"]
    return next(kind for kind in KINDS if kind.model is type(value) and kind.owns(value))


def path_of(value: Object) -> str:
    return kind_of(value).path(value.namespace, value.name)


def parse(raw: Json) -> Object:
    """Parse an object by its `apiVersion` and `kind` fields."""
    return _BY_NAME[raw["apiVersion"], raw["kind"]].parse(raw)


async def served(api: Client, api_version: str) -> dict[str, Json]:
    """What discovery says of each kind that is installed in this group and version, by its name."""
    found = await api.get(api_root(api_version)) or {"resources": []}
    return {each["kind"]: each for each in found["resources"] if "/" not in each["name"]}
