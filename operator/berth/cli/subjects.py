"""The kinds that `explain` takes, and the pods that a gang's or a workload's name stands for."""

import re

from berth.explain import jobs
from berth.kube.client.api import ApiError, Client
from berth.kube.kinds import KINDS, api_root
from berth.kube.parse import positions
from berth.kube.parse.values import EMPTY
from berth.ledger.ledger import Ledger
from berth.model.gangs import Gang
from berth.model.pods import Pod

_WORKLOADS = (
    *positions.WATCHED_KINDS,
    positions.SPARK_APPLICATION,
    ("batch.volcano.sh/v1alpha1", "Job"),
    ("batch/v1", "CronJob"),
    *(("apps/v1", kind) for kind in ("Deployment", "ReplicaSet", "StatefulSet")),
    *((e.api_version, e.name) for kind in KINDS if kind.model is Gang for e in kind.versions),
)
_OTHERS = "Pod", "Gang", "Reservation", "ReservationSet", "Queue", "MaintenanceWindow"
_SHORT = {
    **{"": "Pod", "po": "Pod", "cj": "CronJob", "vcjob": "Job", "vj": "Job", "pg": "PodGroup"},
    **{"deploy": "Deployment", "rs": "ReplicaSet", "sts": "StatefulSet", "js": "JobSet"},
    **{"lws": "LeaderWorkerSet", "sparkapp": "SparkApplication", "window": "MaintenanceWindow"},
}
_BY_WORD = _SHORT | {
    kind.lower() + plural: kind
    for kind in (*_OTHERS, *(kind for _, kind in _WORKLOADS))
    for plural in ("", "s")
}


def kind_named(word: str) -> str:
    """As kubectl takes it: in any case, plural or short, and with or without its group."""
    return _BY_WORD.get(word.lower().partition(".")[0], "")


def pods_of(ledger: Ledger, kind: str, name: str) -> tuple[str, list[Pod]]:
    """Returns their kind too. If no Job has the name, `Job` stands for any job that has."""
    pods = [pod for pod in ledger.pods if not pod.is_placeholder]
    if kind in ("Gang", "PodGroup"):
        found = [pod for pod in pods if name in _gang_names(pod)]
    else:
        found = [
            p for p in pods if any((e.kind, e.name) == (kind, name) for e in jobs.owners(ledger, p))
        ]
    if not found:
        for job in jobs.group(ledger, pods, {}).views():
            if job.name == name and kind in (job.kind, "Job", "Gang"):
                return job.kind, job.pods
    return kind, found


async def why_no_pods(api: Client, kind: str, namespace: str, name: str) -> str:
    """Empty if there is no such object, or the caller may not get it."""
    for api_version in (version for version, each in _WORKLOADS if each == kind):
        try:
            raw = await api.get(
                f"{api_root(api_version)}/namespaces/{namespace}/{kind.lower()}s/{name}"
            )
        except ApiError as error:
            if error.status != 403:
                raise
            continue
        if raw:
            spec = raw.get("spec") or EMPTY
            if spec.get("suspend") or (spec.get("runPolicy") or EMPTY).get("suspend"):
                return "it is suspended"
            return "they are gone, or not made yet; `kubectl describe` has its controller's events"
    return ""


def names_window(message: str, name: str) -> bool:
    return re.search(rf"MaintenanceWindow {re.escape(name)}(?![-.]*\w)", message) is not None


def _gang_names(pod: Pod) -> tuple[str, ...]:
    stated = pod.stated.gang if pod.stated else None
    return tuple(each.name for each in (pod.gang, stated) if each)
