"""When each kind of workload has its pods ended."""

from collections.abc import Callable

from berth.kube.parse.values import EMPTY, Json, instant
from berth.kube.parse.workloads.roles import fields

_SECONDS = "activeDeadlineSeconds"
_RUN_POLICY = {"runPolicy": {_SECONDS: int, "cleanPodPolicy": str}}
_RAY = {_SECONDS: int, "shutdownAfterJobFinishes": bool, "ttlSecondsAfterFinished": int}
_CONDITIONS = {"conditions": [dict.fromkeys(("type", "status", "lastTransitionTime"), str)]}


def deadline(raw: Json) -> Json:
    """The fields `active_deadline` and `started` of a Workload, if it has a deadline."""
    seconds = read(raw) if (read := _SECONDS_OF.get(raw["kind"])) else 0
    if seconds <= 0:
        return EMPTY
    start = _resumed(raw) if raw["kind"] == "TrainJob" else _start_time(raw)
    return {"active_deadline": seconds, "started": instant(start, "its start") if start else None}


def _of_spec(raw: Json) -> int:
    return int(fields(raw, "spec", {_SECONDS: int}).get(_SECONDS, 0))


def _of_run_policy(raw: Json) -> int:
    """An MPIJob's deadline stops its launcher. The workers go only if they are cleaned up."""
    policy = fields(raw, "spec", _RUN_POLICY).get("runPolicy", EMPTY)
    stays = raw["kind"] == "MPIJob" and policy.get("cleanPodPolicy") == "None"
    return 0 if stays else int(policy.get(_SECONDS, 0))


def _of_ray_job(raw: Json) -> int:
    """Its cluster outlives it, unless it is shut down."""
    spec = fields(raw, "spec", _RAY)
    if not (spec.get(_SECONDS) and spec.get("shutdownAfterJobFinishes")):
        return 0
    return int(spec[_SECONDS] + spec.get("ttlSecondsAfterFinished", 0))


def _start_time(raw: Json) -> str:
    return str(fields(raw, "status", {"startTime": str}).get("startTime", ""))


def _resumed(raw: Json) -> str:
    """A TrainJob counts from its creation, or from when it was last resumed."""
    for each in fields(raw, "status", _CONDITIONS).get("conditions", ()):
        if each.get("type") == "Suspended":
            return "" if each.get("status") == "True" else each.get("lastTransitionTime", "")
    return str(raw["metadata"].get("creationTimestamp", ""))


_SECONDS_OF: dict[str, Callable[[Json], int]] = {
    "Job": _of_spec,
    "TrainJob": _of_spec,
    "RayJob": _of_ray_job,
    **dict.fromkeys(
        ("PyTorchJob", "MPIJob", "TFJob", "XGBoostJob", "PaddleJob", "JAXJob"), _of_run_policy
    ),
}
