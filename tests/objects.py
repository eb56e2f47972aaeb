"""Compact builders of raw manifests. Extra keyword arguments go into `spec` under their own names.

Nothing here has a namespace or a UID unless it is given one; the API server or the test adds them.
"""

import json

GPU = "nvidia.com/gpu"
HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"

RUN_FOR = "sandbox.berth.dev/run-for"
EXIT_CODE = "sandbox.berth.dev/exit-code"
READY = "sandbox.berth.dev/ready"
STOP_AFTER = "sandbox.berth.dev/stop-after"
PROVISIONER = "sandbox.berth.dev/disk"
SELECTED_NODE = "volume.kubernetes.io/selected-node"


def given(**fields):
    return {key: value for key, value in fields.items() if value is not None}


def manifest(api_version, kind, name, *, namespace=None, labels=None, annotations=None, **body):
    metadata = given(name=name, namespace=namespace, labels=labels, annotations=annotations)
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **given(**body)}


def amounts(cpu=None, memory=None, gpu=0, others=None):
    every = given(cpu=cpu, memory=memory) | ({GPU: gpu} if gpu else {}) | (others or {})
    return {name: str(amount) for name, amount in every.items()}


def node(
    name,
    cpu="4",
    memory="16Gi",
    gpu=0,
    *,
    pods=110,
    resources=None,
    zone=None,
    labels=None,
    annotations=None,
    taints=None,
    **spec,
):
    room = amounts(cpu, memory, gpu, {"pods": pods} | (resources or {}))
    return manifest(
        "v1",
        "Node",
        name,
        labels={HOSTNAME: name} | ({ZONE: zone} if zone else {}) | (labels or {}),
        annotations=annotations,
        spec=given(taints=taints) | spec,
        status={
            "capacity": dict(room),
            "allocatable": room,
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    )


def taint(key, value=None, effect="NoSchedule"):
    return given(key=key, value=value, effect=effect)


def container(name="main", cpu=None, memory=None, gpu=0, *, resources=None, ports=(), **fields):
    """`ports` are host ports: numbers, or whole port objects."""
    requests = amounts(cpu, memory, gpu, resources)
    # The API server wants a limit on each resource that cannot be overcommitted.
    limits = {key: n for key, n in requests.items() if "/" in key or key.startswith("hugepages-")}
    ports = [{"containerPort": p, "hostPort": p} if isinstance(p, int) else p for p in ports]
    return (
        given(
            name=name,
            image="pause",
            resources=given(requests=requests or None, limits=limits or None),
            ports=ports or None,
        )
        | fields
    )


def sidecar(name="sidecar", *args, **options):
    return container(name, *args, restartPolicy="Always", **options)


def pod(
    name,
    cpu=None,
    memory=None,
    gpu=0,
    *,
    resources=None,
    ports=(),
    namespace=None,
    labels=None,
    annotations=None,
    node=None,
    priority_class=None,
    scheduler="berth",
    grace=None,
    claims=(),
    pod_resources=None,
    **spec,
):
    """`resources` adds requests to the container; `pod_resources` sets pod-level ones."""
    volumes = [{"name": each, "persistentVolumeClaim": {"claimName": each}} for each in claims]
    defaults = given(
        schedulerName=scheduler,
        containers=[container("main", cpu, memory, gpu, resources=resources, ports=ports)],
        nodeName=node,
        priorityClassName=priority_class,
        terminationGracePeriodSeconds=grace,
        volumes=volumes or None,
        resources=pod_resources and {"requests": pod_resources},
    )
    metadata = {"namespace": namespace, "labels": labels, "annotations": annotations}
    return manifest("v1", "Pod", name, **metadata, spec=defaults | spec)


def template(model, **labels):
    """A pod template made from a pod."""
    metadata = model["metadata"]
    labels = metadata.get("labels", {}) | labels
    return {
        "metadata": given(labels=labels or None, annotations=metadata.get("annotations")),
        "spec": dict(model["spec"]),
    }


def deployment(model, replicas=1, **spec):
    """Workloads take their name from the model pod, and label their pods `app=<name>`."""
    return _replicated("Deployment", model, replicas, spec)


def stateful_set(model, replicas=1, *, claims=(), **spec):
    return _replicated("StatefulSet", model, replicas, {"volumeClaimTemplates": [*claims]} | spec)


def _replicated(kind, model, replicas, spec):
    name = model["metadata"]["name"]
    selector = {"matchLabels": {"app": name}}
    defaults = {"replicas": replicas, "selector": selector, "template": template(model, app=name)}
    return manifest("apps/v1", kind, name, spec=defaults | spec)


def job(model, completions=1, **spec):
    name = model["metadata"]["name"]
    pods = template(model, app=name)
    pods["spec"].setdefault("restartPolicy", "Never")
    defaults = {"completions": completions, "parallelism": completions, "template": pods}
    return manifest("batch/v1", "Job", name, spec=defaults | spec)


def namespace(name, labels=None):
    return manifest("v1", "Namespace", name, labels=labels)


def priority_class(name, value, **fields):
    return manifest("scheduling.k8s.io/v1", "PriorityClass", name, value=value, **fields)


def storage_class(
    name, *, provisioner=PROVISIONER, mode="WaitForFirstConsumer", parameters=None, **fields
):
    fields |= {"provisioner": provisioner, "volumeBindingMode": mode, "parameters": parameters}
    return manifest("storage.k8s.io/v1", "StorageClass", name, **fields)


def claim(
    name,
    storage_class="",
    size="1Gi",
    *,
    access="ReadWriteOnce",
    namespace=None,
    annotations=None,
    **spec,
):
    defaults = {
        "storageClassName": storage_class,
        "accessModes": [access],
        "resources": {"requests": {"storage": size}},
    }
    metadata = {"namespace": namespace, "annotations": annotations}
    return manifest("v1", "PersistentVolumeClaim", name, **metadata, spec=defaults | spec)


def volume(
    name,
    storage_class="",
    size="1Gi",
    *,
    access="ReadWriteOnce",
    node=None,
    zone=None,
    labels=None,
    **spec,
):
    """A static volume, reachable only from `node` or `zone` if one is given."""
    places = {HOSTNAME: node, ZONE: zone}
    wanted = [{"key": key, "operator": "In", "values": [at]} for key, at in places.items() if at]
    affinity = {"required": {"nodeSelectorTerms": [{"matchExpressions": wanted}]}}
    defaults = given(
        storageClassName=storage_class,
        accessModes=[access],
        capacity={"storage": size},
        csi={"driver": "disk.sandbox.berth.dev", "volumeHandle": name},
        nodeAffinity=affinity if wanted else None,
    )
    return manifest("v1", "PersistentVolume", name, labels=labels, spec=defaults | spec)


def reservation(name, cpu=None, memory=None, gpu=0, *, owners=None, model=None, **options):
    """By default it is owned by the pods labelled `owner=<name>`. `model` is a pod to copy."""
    metadata = {key: options.pop(key, None) for key in ("labels", "annotations")}
    api_version = options.pop("api_version", "berth.dev/v1alpha1")
    spec = {
        "template": template(model or pod(name, cpu, memory, gpu)),
        "owners": owners or owned_by(name),
    }
    return manifest(api_version, "Reservation", name, **metadata, spec=spec | options)


def owned_by(name):
    return [{"labelSelector": {"matchLabels": {"owner": name}}}]


def operating_pod(name, cpu=None, *, owner, labels=None, annotations=None, **options):
    """It is owned by the pods labelled `owner=<owner>`."""
    labels = {"berth.dev/operating-mode": "Reservation"} | (labels or {})
    annotations = {"berth.dev/reservation-owners": json.dumps(owned_by(owner))} | (
        annotations or {}
    )
    return pod(name, cpu, labels=labels, annotations=annotations, **options)


def gang(name, size, cpu=None, *, minimum=None, annotations=None, first=0, **options):
    """Pods `<name>-0` and so on."""
    declared = {"berth.dev/gang": name, "berth.dev/gang-min": str(minimum or size)}
    return [
        pod(f"{name}-{index}", cpu, annotations=declared | (annotations or {}), **options)
        for index in range(first, first + size)
    ]


def flavor(name, **node_labels):
    return manifest("berth.dev/v1alpha1", "Flavor", name, spec={"nodeLabels": node_labels})


def queue(name, **spec):
    return manifest("berth.dev/v1alpha1", "Queue", name, spec=spec)


def maintenance_window(name, starts_at=None, duration="1h", *, evict=None, **node_labels):
    selector = {"matchLabels": node_labels}
    spec = given(nodeSelector=selector, startsAt=starts_at, duration=duration, evict=evict)
    return manifest("berth.dev/v1alpha1", "MaintenanceWindow", name, spec=spec)
