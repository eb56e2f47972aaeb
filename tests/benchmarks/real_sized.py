"""Pods and nodes as large as those of a real cluster: about 11 KB each, once stored.

The bulk is what it is there: probes, mounts, environment, statuses, images and managed fields.
"""

import hashlib

from berth.kube.client.api import Json
from tests import objects

THEN = "2026-01-01T00:00:00Z"
CONDITIONS = (
    "PodReadyToStartContainers",
    "Initialized",
    "Ready",
    "ContainersReady",
    "PodScheduled",
)


def node(name: str, cpus: int, zone: str) -> Json:
    labels = {
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/os": "linux",
        "node.kubernetes.io/instance-type": "general-32",
        **{f"feature.node.kubernetes.io/cpu-cpuid.F{i:02}": "true" for i in range(24)},
    }
    made = objects.node(name, cpus, "128Gi", zone=zone, labels=labels)
    made["status"]["conditions"] += [
        {"type": kind, "status": "False", "reason": f"KubeletHasNo{kind}"}
        | {"lastHeartbeatTime": THEN, "lastTransitionTime": THEN}
        for kind in ("MemoryPressure", "DiskPressure", "PIDPressure")
    ]
    made["status"]["images"] = [
        {"names": [_image_id(f"app-{i}"), _image(f"app-{i}")], "sizeBytes": 10**8 + i}
        for i in range(36)
    ]
    return made


def pod(name: str, app: int, host: str, *, padding: int = 0) -> Json:
    """A Deployment's running pod with a sidecar. `padding` is how many more bytes it has."""
    owner, revision = f"app-{app:04}", _digest(str(app))[:10]
    labels = {
        "app.kubernetes.io/managed-by": "Helm",
        "app.kubernetes.io/name": "service",
        "app.kubernetes.io/instance": owner,
        "pod-template-hash": revision,
    }
    annotations = {"checksum/config": _digest(owner), "prometheus.io/scrape": "true"}
    token = f"kube-api-access-{_digest(name)[:5]}"
    containers = [
        _container("main", f"{100 + app % 1000}m", f"{128 + app}Mi", token, 8080, 14),
        _container("proxy", "50m", "64Mi", token, 15090, 6),
    ]
    if padding:
        containers[0]["env"].append({"name": "CONFIGURATION", "value": "x" * padding})
    made = objects.pod(
        name,
        labels=labels,
        annotations=annotations,
        node=host,
        serviceAccountName=owner,
        containers=containers,
        volumes=[
            {"name": "config", "configMap": {"name": owner}},
            {"name": token, "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}},
        ],
    )
    made["metadata"]["ownerReferences"] = [
        {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"{owner}-{revision}"}
        | {"uid": _digest(owner)[:32], "controller": True}
    ]
    made["status"] = {
        "phase": "Running",
        "startTime": THEN,
        "conditions": [
            {"type": kind, "status": "True", "lastTransitionTime": THEN} for kind in CONDITIONS
        ],
        "containerStatuses": [_status(name, each) for each in containers],
    }
    return made


def _container(name: str, cpu: str, memory: str, token: str, port: int, variables: int) -> Json:
    probe = {"httpGet": {"path": "/healthz", "port": port}}
    return objects.container(
        name,
        cpu,
        memory,
        image=_image(name),
        ports=[{"name": "http", "containerPort": port}],
        env=[{"name": f"SETTING_{i}", "value": _digest(str(i))[:24]} for i in range(variables)],
        livenessProbe=probe,
        readinessProbe=probe,
        volumeMounts=[
            {"name": "config", "mountPath": "/etc/config"},
            {"name": token, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"},
        ],
    )


def _status(pod: str, container: Json) -> Json:
    name = container["name"]
    return {
        "name": name,
        "image": container["image"],
        "imageID": _image_id(name),
        "containerID": f"containerd://{_digest(pod + name)}",
        "ready": True,
        "started": True,
        "restartCount": 0,
        "state": {"running": {"startedAt": THEN}},
        "resources": container["resources"],
        "allocatedResources": container["resources"]["requests"],
        "volumeMounts": container["volumeMounts"],
    }


def _image(name: str) -> str:
    return f"images.example.com/platform/{name}:1.0"


def _image_id(name: str) -> str:
    return f"images.example.com/platform/{name}@sha256:{_digest(name)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
