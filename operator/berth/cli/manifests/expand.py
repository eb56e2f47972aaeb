"""The pods and claims that the built-in controllers would create."""

from collections.abc import Iterator

from berth.kube.parse.values import EMPTY, Invalid, Json

MOST_REPLICAS = 10_000

WORKLOADS = {
    ("apps/v1", "Deployment"),
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "StatefulSet"),
    ("v1", "ReplicationController"),
    ("batch/v1", "Job"),
    ("batch/v1", "CronJob"),
}
_HASH = "draft"
_INDEX_LABELS = {
    "Job": "batch.kubernetes.io/job-completion-index",
    "StatefulSet": "apps.kubernetes.io/pod-index",
}


def controller_of(workload: Json) -> Json:
    """The object that would own the pods. A Deployment passes its annotations on to it."""
    metadata = workload["metadata"]
    if workload["kind"] == "Deployment":
        name = f"{metadata['name']}-{_HASH}"
        return workload | {"kind": "ReplicaSet", "metadata": metadata | {"name": name}}
    if workload["kind"] == "CronJob":
        job = workload["spec"]["jobTemplate"]
        own = {key: job.get("metadata", EMPTY).get(key) for key in ("labels", "annotations")}
        return workload | {"kind": "Job", "metadata": metadata | own, "spec": job["spec"]}
    return workload


def pods_of(workload: Json) -> Iterator[Json]:
    """Yield all of a workload's pods, each preceded by the PVCs created for it."""
    controller = controller_of(workload)
    kind, metadata, spec = controller["kind"], workload["metadata"], controller["spec"]
    name, labels, index_label = metadata["name"], {}, _INDEX_LABELS.get(kind)
    owner = {
        "apiVersion": workload["apiVersion"],
        "kind": kind,
        "name": controller["metadata"]["name"],
    }
    count = spec.get("replicas", 1)
    if kind == "Job":
        parallelism = spec.get("parallelism", 1)
        count = min(parallelism, spec.get("completions", parallelism))
        labels = {"job-name": name, "batch.kubernetes.io/job-name": name}
        index_label = index_label if spec.get("completionMode") == "Indexed" else None
    elif workload["kind"] == "Deployment":
        labels = {"pod-template-hash": _HASH}
    if not 0 <= count <= MOST_REPLICAS:
        raise Invalid(f"it has {count} pods, and explain takes 0 to {MOST_REPLICAS}")
    inner, pod_spec = spec["template"].get("metadata", EMPTY), spec["template"]["spec"]
    # Only StatefulSet pods have predictable names, which may match existing pods.
    stem = f"{name}-" if kind == "StatefulSet" else f"{name}#"
    for index in range(count):
        own: Json = {
            "name": f"{stem}{index}",
            "namespace": metadata["namespace"],
            "labels": inner.get("labels", EMPTY)
            | labels
            | ({index_label: str(index)} if index_label else {}),
            "annotations": inner.get("annotations", EMPTY),
            "ownerReferences": [owner | {"uid": metadata["uid"], "controller": True}],
        }
        volumes = {each["name"]: each for each in pod_spec.get("volumes", ())}
        for template in spec.get("volumeClaimTemplates", ()):
            volume = template["metadata"]["name"]
            claim = f"{volume}-{own['name']}"
            volumes[volume] = {"name": volume, "persistentVolumeClaim": {"claimName": claim}}
            yield _claim(claim, metadata["namespace"], template)
        yield {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": own,
            "spec": pod_spec | {"volumes": list(volumes.values())},
        }


def ephemeral_claims(pod: Json) -> Iterator[Json]:
    metadata = pod["metadata"]
    for volume in pod["spec"].get("volumes", ()):
        if "ephemeral" in volume:
            template = volume["ephemeral"]["volumeClaimTemplate"]
            claim = _claim(f"{metadata['name']}-{volume['name']}", metadata["namespace"], template)
            claim["metadata"]["ownerReferences"] = [{"uid": metadata["uid"], "controller": True}]
            yield claim


def _claim(name: str, namespace: str, template: Json) -> Json:
    metadata = template.get("metadata", EMPTY) | {"name": name, "namespace": namespace}
    kind = {"apiVersion": "v1", "kind": "PersistentVolumeClaim"}
    return kind | {"metadata": metadata, "spec": template["spec"]}
