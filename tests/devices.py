"""Compact builders of raw `resource.k8s.io` manifests, in the manner of `objects`.

Extra keyword arguments become fields under their own names. A selector is a CEL expression.
"""

import uuid

from tests import objects
from tests.objects import GPU, given, manifest

API = "resource.k8s.io/v1"
DRIVER = "gpu.nvidia.com"
GPU_CLASS = "gpu.nvidia.com"
MIG_CLASS = "mig.nvidia.com"
NETWORK_DRIVER = "fabric.example.com"
FINALIZER = "resource.kubernetes.io/delete-protection"
ADMIN_ACCESS = "resource.kubernetes.io/admin-access"
POD_CLAIM_NAME = "resource.kubernetes.io/pod-claim-name"

GPU_COUNT = "sandbox.berth.dev/gpus"
GPU_MODE = "sandbox.berth.dev/gpu-mode"
ATTACH = "sandbox.berth.dev/attach"

# An A100-40GB's profiles: ID, memory, multiprocessors, memory slices, and where those may start.
MIG_PROFILES = {
    "1g.5gb": (19, "4864Mi", 14, 1, range(7)),
    "2g.10gb": (14, "9984Mi", 28, 2, (0, 2, 4)),
    "3g.20gb": (9, "20096Mi", 42, 4, (0, 4)),
    "4g.20gb": (5, "20096Mi", 56, 4, (0,)),
    "7g.40gb": (0, "40320Mi", 98, 8, (0,)),
}


def gpu_node(name, count=1, mode=None, *, attach=None, **options):
    """A node for which the sandbox's driver publishes GPUs. `options` are `objects.node`'s."""
    asked = given(**{GPU_COUNT: str(count), GPU_MODE: mode, ATTACH: attach})
    return objects.node(name, annotations=asked | options.pop("annotations", {}), **options)


def _selectors(expressions):
    return [{"cel": {"expression": each}} for each in expressions] or None


def device_class(name, *selectors, extended=None, **spec):
    defaults = given(selectors=_selectors(selectors), extendedResourceName=extended)
    return manifest(API, "DeviceClass", name, spec=defaults | spec)


def gpu_class(name=GPU_CLASS, *, extended=GPU, **spec):
    return device_class(name, _of_type("gpu"), extended=extended, **spec)


def mig_class(name=MIG_CLASS, **spec):
    return device_class(name, _of_type("mig"), **spec)


def _of_type(kind):
    return f"device.driver == '{DRIVER}' && device.attributes['{DRIVER}'].type == '{kind}'"


def opaque(parameters, *, requests=None, driver=DRIVER):
    """An entry of a class's or a claim's `config`."""
    return given(requests=requests, opaque={"driver": driver, "parameters": parameters})


def version(text):
    return {"version": text}


def _attribute(value):
    kind = {bool: "bool", int: "int", str: "string"}.get(type(value))
    return {kind: value} if kind else value


def _values(amounts):
    return {name: n if isinstance(n, dict) else {"value": str(n)} for name, n in amounts.items()}


def device(name, attributes=None, capacity=None, *, consumes=None, **fields):
    """Values may be plain or whole objects. `consumes` is `{counter set: {counter: amount}}`."""
    consumed = [{"counterSet": at, "counters": _values(n)} for at, n in (consumes or {}).items()]
    return given(
        name=name,
        attributes={key: _attribute(value) for key, value in (attributes or {}).items()} or None,
        capacity=_values(capacity or {}) or None,
        consumesCounters=consumed or None,
        **fields,
    )


def gpu(index=0, memory="40Gi", *, attributes=None, capacity=None, **fields):
    """Device `gpu-<index>`, an A100 unless `attributes` say otherwise. `taints=` taints it."""
    usual = _a100("gpu") | {"uuid": f"GPU-{index}"}
    capacity = {"memory": memory} | (capacity or {})
    return device(f"gpu-{index}", usual | (attributes or {}), capacity, **fields)


def _a100(kind):
    return {
        "type": kind,
        "productName": "NVIDIA A100-PCIE-40GB",
        "brand": "Nvidia",
        "architecture": "Ampere",
        "cudaComputeCapability": version("8.0.0"),
        "driverVersion": version("580.126.20"),
        "cudaDriverVersion": version("13.0.0"),
    }


def policy(value, default, *, values=None, minimum=None, maximum=None, step=None):
    """A capacity with a request policy: valid `values`, or a range from `minimum`."""
    valid_range = given(min=minimum, max=maximum, step=step) or None
    rules = given(default=default, validValues=values, validRange=valid_range)
    return {"value": value, "requestPolicy": rules}


def shareable_gpu(index=0, memory="40Gi", **options):
    """`memory` may be a `policy`. With none, a request that names no amount takes all of it."""
    return gpu(index, memory, allowMultipleAllocations=True, **options)


def counter_set(name, counters):
    return {"name": name, "counters": _values(counters)}


def mig_counters(index=0):
    return counter_set(f"gpu-{index}-counter-set", _mig_use("7g.40gb", 0))


def _mig_use(profile, start):
    _, memory, multiprocessors, width, _ = MIG_PROFILES[profile]
    slices = {f"memory-slice-{each}": 1 for each in range(start, start + width)}
    return {"memory": memory, "multiprocessors": multiprocessors} | slices


def mig(profile, start=0, index=0, **fields):
    """One placement of a profile on GPU `index`."""
    number, memory, multiprocessors, *_ = MIG_PROFILES[profile]
    return device(
        f"gpu-{index}-mig-{profile.replace('.', '')}-{number}-{start}",
        _a100("mig") | {"profile": profile, "parentUUID": f"GPU-{index}"},
        {"memory": memory, "multiprocessors": multiprocessors},
        consumes={f"gpu-{index}-counter-set": _mig_use(profile, start)},
        **fields,
    )


def mig_devices(index=0, profiles=MIG_PROFILES):
    """The whole GPU, and then every placement of the profiles."""
    whole = gpu(index, consumes={f"gpu-{index}-counter-set": _mig_use("7g.40gb", 0)})
    return [whole, *(mig(each, at, index) for each in profiles for at in MIG_PROFILES[each][4])]


def taint(key, value=None, effect="NoSchedule"):
    return objects.taint(key, value, effect)


def toleration(key=None, value=None, effect=None):
    operator = "Exists" if value is None else "Equal"
    return given(key=key, operator=operator, value=value, effect=effect)


def binding(ready="Attached", failed="AttachFailed", *, binds_to_node=True):
    """The fields of a device that has binding conditions: `gpu(0, **binding())`."""
    conditions = {"bindingConditions": [ready], "bindingFailureConditions": [failed]}
    return conditions | {"bindsToNode": binds_to_node}


def node_selector(labels):
    """Selects the nodes that have these labels. A list gives several values."""
    wanted = [
        {"key": key, "operator": "In", "values": value if isinstance(value, list) else [value]}
        for key, value in labels.items()
    ]
    return {"nodeSelectorTerms": [{"matchExpressions": wanted}]}


def only_node(name):
    wanted = {"key": "metadata.name", "operator": "In", "values": [name]}
    return {"nodeSelectorTerms": [{"matchFields": [wanted]}]}


def resource_slice(
    node, devices, *, name=None, driver=DRIVER, pool=None, generation=1, slices=1, **spec
):
    """The pool is named after the node. With `node=None`, give `pool` and another reach."""
    pool = pool or node
    defaults = given(
        driver=driver,
        nodeName=node,
        pool={"name": pool, "generation": generation, "resourceSliceCount": slices},
        devices=list(devices) or None,
    )
    return manifest(API, "ResourceSlice", name or f"{pool}-{driver}", spec=defaults | spec)


def gpu_slice(node, count=1, memory="40Gi", *, shareable=False, **options):
    make = shareable_gpu if shareable else gpu
    return resource_slice(node, [make(index, memory) for index in range(count)], **options)


def mig_slice(node, count=1, profiles=MIG_PROFILES, **options):
    """Counters and devices in one slice, as Kubernetes 1.34 demands."""
    devices = [each for index in range(count) for each in mig_devices(index, profiles)]
    counters = [mig_counters(index) for index in range(count)]
    return resource_slice(node, devices, sharedCounters=counters, **options)


def network_slice(pool, devices, labels=None, *, driver=NETWORK_DRIVER, **options):
    """Devices that the nodes with `labels` reach, or all nodes."""
    reach = {"nodeSelector": node_selector(labels)} if labels else {"allNodes": True}
    return resource_slice(None, devices, pool=pool, driver=driver, **reach, **options)


def taint_rule(name, key, value=None, effect="NoSchedule", *, api_version=None, **selector):
    """`selector` takes `driver`, `pool` and `device`. With none, every device is tainted."""
    spec = {"deviceSelector": selector, "taint": taint(key, value, effect)}
    return manifest(api_version or "resource.k8s.io/v1alpha3", "DeviceTaintRule", name, spec=spec)


def request(
    name="gpu", count=1, *selectors, device_class=GPU_CLASS, capacity=None, admin=None, **fields
):
    """An `exactly` request. `count` may be "All"."""
    every = count == "All"
    defaults = given(
        deviceClassName=device_class,
        selectors=_selectors(selectors),
        allocationMode="All" if every else "ExactCount",
        count=None if every else count,
        capacity=capacity and {"requests": {key: str(n) for key, n in capacity.items()}},
        adminAccess=admin,
    )
    return {"name": name, "exactly": defaults | fields}


def mig_request(name="mig", profile="1g.5gb", count=1, **options):
    selector = f"device.attributes['{DRIVER}'].profile == '{profile}'"
    return request(name, count, selector, **{"device_class": MIG_CLASS} | options)


def first_available(name, *requests):
    alternatives = [{"name": each["name"], **each["exactly"]} for each in requests]
    return {"name": name, "firstAvailable": alternatives}


def match(attribute, *requests):
    return given(matchAttribute=attribute, requests=list(requests) or None)


def distinct(attribute, *requests):
    return given(distinctAttribute=attribute, requests=list(requests) or None)


def _claim_spec(requests, constraints, config):
    requests = list(requests) or [request()]
    return {"devices": given(requests=requests, constraints=constraints, config=config)}


def claim(name, *requests, constraints=None, config=None, **metadata):
    """With no request it asks for one GPU. `metadata` is namespace, labels and annotations."""
    spec = _claim_spec(requests, constraints, config)
    return manifest(API, "ResourceClaim", name, **metadata, spec=spec)


def claim_template(name, *requests, constraints=None, config=None, **metadata):
    spec = {"spec": _claim_spec(requests, constraints, config)}
    return manifest(API, "ResourceClaimTemplate", name, **metadata, spec=spec)


def result(pool, device="gpu-0", request="gpu", *, driver=DRIVER, consumed=None, **fields):
    """One allocated device. `consumed` capacity makes it a share."""
    if consumed is not None:
        amounts = {name: str(amount) for name, amount in consumed.items()}
        fields = {"shareID": str(uuid.uuid4()), "consumedCapacity": amounts} | fields
    return {"request": request, "driver": driver, "pool": pool, "device": device} | fields


def allocated(model, node, *results, pods=(), **allocation):
    """A copy of a claim, allocated on `node` (None for anywhere) and reserved for `pods`.

    A result is a `result`, or the name of a device in the node's pool for the first request.
    The pods must have UIDs.
    """
    first = model["spec"]["devices"]["requests"][0]["name"]
    results = [result(node, each, first) if isinstance(each, str) else each for each in results]
    defaults = given(devices={"results": results}, nodeSelector=node and only_node(node))
    reserved = [{"resource": "pods", **_identity(each)} for each in pods]
    return model | {
        "metadata": model["metadata"] | {"finalizers": [FINALIZER]},
        "status": given(allocation=defaults | allocation, reservedFor=reserved or None),
    }


def _identity(body):
    return {key: body["metadata"][key] for key in ("name", "uid")}


def using(model, *claims, templates=()):
    """A copy of a pod that uses named claims and templates, each under its own name."""
    entries = [{"name": each, "resourceClaimName": each} for each in claims]
    entries += [{"name": each, "resourceClaimTemplateName": each} for each in templates]
    first, *others = model["spec"]["containers"]
    used = {"claims": [{"name": each["name"]} for each in entries]}
    first = first | {"resources": first.get("resources", {}) | used}
    spec = model["spec"] | {"resourceClaims": entries, "containers": [first, *others]}
    return model | {"spec": spec}


def pod(name, *claims, templates=(), **options):
    """`options` are those of `objects.pod`."""
    return using(objects.pod(name, **options), *claims, templates=templates)


def instantiate(model, template):
    """Do what the claim controller does for a pod that has a UID. Returns the pod and its claim."""
    entry, owner = template["metadata"]["name"], _identity(model)
    made = manifest(
        API,
        "ResourceClaim",
        f"{owner['name']}-{entry}",
        namespace=model["metadata"].get("namespace"),
        annotations={POD_CLAIM_NAME: entry},
        spec=template["spec"]["spec"],
    )
    owner |= {"apiVersion": "v1", "kind": "Pod", "controller": True}
    made["metadata"]["ownerReferences"] = [owner]
    status = model.get("status", {})
    listed = {"name": entry, "resourceClaimName": made["metadata"]["name"]}
    statuses = [*status.get("resourceClaimStatuses", []), listed]
    return model | {"status": status | {"resourceClaimStatuses": statuses}}, made
