"""The statuses that a kubelet reports, as strategic merge patches of `status`."""

from datetime import UTC, datetime

from berth.kube.client.api import Json


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def holds(item: Json, condition: str) -> bool:
    conditions = item.get("status", {}).get("conditions") or []
    return any(each["type"] == condition and each["status"] == "True" for each in conditions)


def ready_node() -> Json:
    details = {"reason": "KubeletReady", "message": "simulated", "lastHeartbeatTime": now()}
    return {"conditions": [_condition("Ready", True) | details]}


def running(pod: Json, *, ready: bool) -> Json:
    start = pod["status"].get("startTime") or now()
    live = {"running": {"startedAt": start}}
    return {"phase": "Running", **_containers(pod, start, live, ready=ready)}


def finished(pod: Json, exit_code: int) -> Json:
    start = pod["status"].get("startTime") or now()
    ended = _terminated(start, now(), exit_code)
    phase = "Failed" if exit_code else "Succeeded"
    return {"phase": phase, **_containers(pod, start, ended, ready=False)}


def failed(pod: Json, reason: str, message: str) -> Json:
    """The status of a pod that the kubelet fails. Containers that had started are killed."""
    status = finished(pod, 137) if pod["status"]["phase"] == "Running" else {"phase": "Failed"}
    return status | {"reason": reason, "message": message}


def _containers(pod: Json, start: str, state: Json, *, ready: bool) -> Json:
    def status(container: Json, state: Json) -> Json:
        return {
            "name": container["name"],
            "image": container["image"],
            "imageID": "",
            "restartCount": 0,
            "ready": ready,
            "started": "running" in state,
            "state": state,
        }

    done = _terminated(start, start, 0)
    return {
        "startTime": start,
        "conditions": [
            _condition("Initialized", True),
            _condition("ContainersReady", ready),
            _condition("Ready", ready),
        ],
        "containerStatuses": [status(each, state) for each in pod["spec"]["containers"]],
        "initContainerStatuses": [
            status(each, state if each.get("restartPolicy") == "Always" else done)
            for each in pod["spec"].get("initContainers", [])
        ],
    }


def _terminated(start: str, end: str, exit_code: int) -> Json:
    reason = "Error" if exit_code else "Completed"
    times = {"startedAt": start, "finishedAt": end}
    return {"terminated": {"exitCode": exit_code, "reason": reason, **times}}


def _condition(kind: str, value: bool) -> Json:
    return {"type": kind, "status": str(value), "lastTransitionTime": now()}
