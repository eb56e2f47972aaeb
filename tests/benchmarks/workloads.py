"""The synthetic workloads. Most stand on 5,000 equal nodes in three zones."""

from functools import cache

from berth.kube.client.api import Json
from tests import devices, objects
from tests.benchmarks import real_sized
from tests.benchmarks.snapshots import NAMESPACE, Workload
from tests.objects import HOSTNAME, ZONE

NODE_CPUS = 32
ZONES = ("zone-a", "zone-b", "zone-c")
APP_SIZE = 50
CSI_DRIVER = "disk.sandbox.berth.dev"


def scaled(count: int, scale: float) -> int:
    return max(2, round(count * scale))


def sized_pod(name: str, index: int) -> Json:
    """No two indexes give the same size, so no verdict on one pod can be reused for another."""
    return objects.pod(name, f"{100 + index * 37 % 3900}m", f"{128 + index}Mi")


@cache
def nodes(scale: float) -> Workload:
    # However small the scale, an app must find a host for each of its pods.
    count = max(scaled(5000, scale), APP_SIZE + len(ZONES))
    return Workload(
        "nodes",
        [objects.node(f"node-{i:05}", NODE_CPUS, "128Gi", zone=_zone(i)) for i in range(count)],
    )


@cache
def distinct(scale: float) -> Workload:
    pods = [sized_pod(f"pod-{i:05}", i) for i in range(scaled(5000, scale))]
    return Workload("distinct", pods, nodes(scale))


@cache
def alike(scale: float) -> Workload:
    pods = [objects.pod(f"pod-{i:05}", "500m", "1Gi") for i in range(scaled(5000, scale))]
    return Workload("alike", pods, nodes(scale))


@cache
def apps(scale: float) -> Workload:
    def member(app: int, index: int) -> Json:
        labels = {"app": f"app-{app:03}"}
        peers = {"labelSelector": {"matchLabels": labels}}
        spread = {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
        apart = {
            "requiredDuringSchedulingIgnoredDuringExecution": [peers | {"topologyKey": HOSTNAME}]
        }
        return objects.pod(
            f"app-{app:03}-{index:02}",
            f"{250 + 10 * app}m",
            f"{512 + 16 * app}Mi",
            labels=labels,
            topologySpreadConstraints=[peers | spread],
            affinity={"podAntiAffinity": apart},
        )

    pods = [member(app, i) for app in range(scaled(60, scale)) for i in range(APP_SIZE)]
    return Workload("apps", pods, nodes(scale))


@cache
def preemptors(scale: float) -> Workload:
    """Two pods of 15 CPUs fill each node. Each eviction makes room for exactly one preemptor."""
    victims = [
        objects.pod(f"victim-{host}-{i}", 15, "1Gi", node=host, grace=0)
        for host in _hosts(scale)
        for i in range(2)
    ]
    full = Workload("victims", [objects.priority_class("urgent", 1000), *victims], nodes(scale))
    pods = [
        objects.pod(f"pod-{i:05}", f"{11_000 + i % 5000}m", "1Gi", priority_class="urgent")
        for i in range(scaled(1000, scale))
    ]
    return Workload("preemptors", pods, full)


@cache
def volumes(scale: float) -> Workload:
    def attach_limit(host: str) -> Json:
        driver = {"name": CSI_DRIVER, "nodeID": host, "allocatable": {"count": 25}}
        return objects.manifest("storage.k8s.io/v1", "CSINode", host, spec={"drivers": [driver]})

    def pod_with_volume(index: int) -> list[Json]:
        name = f"pod-{index:05}"
        bound = {"status": {"phase": "Bound"}}
        completed = {"pv.kubernetes.io/bind-completed": "yes"}
        owner = {"namespace": NAMESPACE, "name": name}
        return [
            objects.volume(name, zone=_zone(index), claimRef=owner) | bound,
            objects.claim(name, annotations=completed, volumeName=name) | bound,
            objects.pod(name, "500m", "1Gi", claims=[name]),
        ]

    users = [each for i in range(scaled(2000, scale)) for each in pod_with_volume(i)]
    return Workload("volumes", [*map(attach_limit, _hosts(scale)), *users], nodes(scale))


def gpu_slice(node: str, memory: str = "40Gi", *, shareable: bool = False) -> Json:
    """Eight GPUs. As in a real cluster, no two devices are equal."""
    make = devices.shareable_gpu if shareable else devices.gpu

    def gpu(index: int) -> Json:
        address = {"resource.kubernetes.io/pciBusID": f"0000:{index:02x}:00.0"}
        return make(index, memory, attributes={"uuid": f"GPU-{node}-{index}"} | address)

    return devices.resource_slice(node, map(gpu, range(8)))


@cache
def claims(scale: float) -> Workload:
    base = nodes(scale / 10)
    slices = [gpu_slice(each["metadata"]["name"]) for each in base.objects]
    published = [devices.gpu_class(extended=None), devices.claim_template("gpu"), *slices]
    pods = [
        devices.using(objects.pod(f"pod-{i:05}", "500m", "1Gi"), templates=["gpu"])
        for i in range(scaled(2000, scale))
    ]
    return Workload("claims", pods, Workload("slices", published, base))


@cache
def crowded(scale: float) -> Workload:
    def reservation(index: int) -> Json:
        name = f"held-{index:04}"
        spec = {
            "template": objects.template(sized_pod(name, index)),
            "owners": [{"labelSelector": {"matchLabels": {"owner": name}}}],
            "ttl": "0s",  # Never, or they would expire in a cached snapshot.
        }
        return objects.manifest("berth.dev/v1alpha1", "Reservation", name, spec=spec)

    unfit = [
        objects.pod(f"huge-{i:05}", f"{NODE_CPUS * 1000 + 1 + i}m", f"{128 + i}Mi")
        for i in range(scaled(10_000, scale))
    ]
    held = [reservation(i) for i in range(scaled(1000, scale))]
    crowd = Workload("crowd", held + unfit, nodes(scale))
    return Workload("crowded", distinct(scale).objects, crowd)


@cache
def residents(scale: float) -> Workload:
    """Bound pods in apps of 50, and one pod that waits."""
    hosts = _hosts(scale)

    def resident(index: int) -> Json:
        app = index // APP_SIZE
        return objects.pod(
            f"resident-{index:05}",
            f"{100 + app % 1000}m",
            f"{128 + app}Mi",
            labels={"app": f"app-{app:04}"},
            node=hosts[index % len(hosts)],
        )

    bound = [resident(i) for i in range(scaled(50_000, scale))]
    return Workload("residents", [*bound, sized_pod("newcomer", 0)], nodes(scale))


@cache
def real_nodes(scale: float) -> Workload:
    count = scaled(1000, scale)
    return Workload(
        "real-nodes", [real_sized.node(f"node-{i:05}", NODE_CPUS, _zone(i)) for i in range(count)]
    )


@cache
def real_residents(scale: float, count: int, padding: int = 0) -> Workload:
    """Bound pods of about 11 KB and `padding` more, in apps of 50, and one pod that waits."""
    base = real_nodes(scale)
    hosts = [each["metadata"]["name"] for each in base.objects]
    bound = [
        real_sized.pod(f"resident-{i:05}", i // APP_SIZE, hosts[i % len(hosts)], padding=padding)
        for i in range(scaled(count, scale))
    ]
    return Workload("real-residents", [*bound, sized_pod("newcomer", 0)], base)


def _hosts(scale: float) -> list[str]:
    return [each["metadata"]["name"] for each in nodes(scale).objects]


def _zone(index: int) -> str:
    return ZONES[index % len(ZONES)]
