"""Simulated kubelets for every node: they admit, start, finish and remove pods, and run nothing.

Pods are admitted in the order of the watch. Whatever a scheduler saw finish before it bound a pod
has therefore finished here too, and a refusal is never the simulator's own race. Claims and
slices come by other watches, so a pod is refused for its devices only after a fresh read.
"""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from berth.kube.client.api import STRATEGIC_PATCH, Client, Json
from berth.sandbox import statuses
from berth.sandbox.admission import Demand, Misfit, demand_of, misfit
from berth.sandbox.device_admission import Devices
from berth.sandbox.driver import CLAIMS, SLICES
from berth.sandbox.gpus import DRIVER, GPU_COUNT
from berth.sandbox.mirror import Mirror
from berth.sandbox.script import Script
from berth.sandbox.simulator import Simulator, as_of

TERMINATED_BY_SIGTERM = 143
CATCH_UP_SECONDS = 0.1
NO_DRIVER_RETRY_SECONDS = 1.0


@dataclass(frozen=True)
class Refusal:
    namespace: str
    pod: str
    node: str
    reason: str
    message: str


@dataclass
class Resident:
    """A bound pod that has not finished."""

    pod: Json
    demand: Demand
    admitted: bool
    has_devices: bool
    """Whether its devices, if it uses any, have been found to be its own."""
    misfit: Misfit | None = None
    started: float | None = None
    deleted: float | None = None


class Kubelets(Simulator):
    """`refusals` lists each pod that was bound to a node where it does not fit.

    A pod whose devices are not its own is among them.
    """

    def __init__(self, api: Client) -> None:
        self.refusals: list[Refusal] = []
        self._nodes: dict[str, Json] = {}
        self._residents: defaultdict[str, dict[str, Resident]] = defaultdict(dict)
        nodes = Mirror(api, "/api/v1/nodes", changed=self._on_node, removed=self._on_node_gone)
        pods = Mirror(
            api,
            "/api/v1/pods",
            fields="spec.nodeName!=",
            changed=self._on_pod,
            removed=self._on_pod_gone,
            # Settle what is running and what has finished before admitting anything new.
            relist_order=lambda pod: pod["status"]["phase"] == "Pending",
        )
        self._devices = devices = Devices()
        claims = Mirror(api, CLAIMS, changed=devices.put_claim, removed=devices.remove_claim)
        slices = Mirror(api, SLICES, changed=devices.put_slice, removed=devices.remove_slice)
        super().__init__(api, nodes, pods, claims, slices)

    def _on_node(self, node: Json) -> None:
        name = node["metadata"]["name"]
        is_new = name not in self._nodes
        self._nodes[name] = node
        if not statuses.holds(node, "Ready"):
            self._plan(node, partial(self._write_status, node, statuses.ready_node()))
        if is_new:
            for resident in self._residents[name].values():
                self._advance(resident)

    def _on_node_gone(self, node: Json) -> None:
        self._nodes.pop(node["metadata"]["name"], None)
        self._drop_plan(node)

    def _on_pod(self, pod: Json) -> None:
        phase = pod["status"]["phase"]
        if phase in ("Succeeded", "Failed"):
            self._on_pod_gone(pod)
            if pod["metadata"].get("deletionGracePeriodSeconds"):
                self._plan(pod, partial(self._remove, pod))
            return
        demand, started = demand_of(pod), phase != "Pending"
        resident = self._residents[pod["spec"]["nodeName"]].setdefault(
            pod["metadata"]["uid"], Resident(pod, demand, admitted=started, has_devices=started)
        )
        resident.pod, resident.demand = pod, demand
        self._advance(resident)

    def _on_pod_gone(self, pod: Json) -> None:
        self._residents[pod["spec"]["nodeName"]].pop(pod["metadata"]["uid"], None)
        self._drop_plan(pod)

    def _advance(self, resident: Resident) -> None:
        """Plan the next thing that happens to a pod."""
        pod = resident.pod
        self._drop_plan(pod)
        if not (node := self._nodes.get(pod["spec"]["nodeName"])):
            return
        if found := resident.misfit:
            message = f"Pod was rejected: {found.message}"
            self._report(pod, partial(statuses.failed, pod, found.reason, message))
            return
        if not resident.admitted and not self._admit(resident, node):
            return
        if not resident.has_devices and self._devices.misfit(pod, node):
            self._plan(pod, partial(self._check_devices, resident, node), after=CATCH_UP_SECONDS)
            return
        resident.has_devices = True
        try:
            script = Script.of(pod)
        except ValueError as error:
            self._report(pod, partial(statuses.failed, pod, "InvalidAnnotation", str(error)))
            return

        is_ready = statuses.holds(pod, "Ready")
        outdated = pod["status"]["phase"] != "Running" or is_ready != script.ready
        if outdated and "deletionTimestamp" not in pod["metadata"]:
            self._report(pod, lambda: statuses.running(pod, ready=script.ready))
        elif endings := _endings(resident, script):
            moment, status = min(endings, key=lambda ending: ending[0])
            if moment < math.inf:
                self._report(pod, status, after=moment - time.time())

    def _admit(self, resident: Resident, node: Json) -> bool:
        neighbours = self._residents[node["metadata"]["name"]].values()
        others = [each.demand for each in neighbours if each.admitted]
        if misfit(resident.demand, node, others):
            self._plan(resident.pod, partial(self._look_again, resident, others))
        else:
            resident.admitted = True
        return resident.admitted

    async def _look_again(self, resident: Resident, others: list[Demand]) -> None:
        """Retry admission with a fresh read of the node, since the node watch may be behind."""
        metadata, name = resident.pod["metadata"], resident.pod["spec"]["nodeName"]
        node = await self._api.request("GET", f"/api/v1/nodes/{name}")
        if resident.admitted or resident.misfit:
            return
        if found := misfit(resident.demand, node, others):
            self._refuse(resident, found)
        else:
            resident.admitted = True
        if metadata["uid"] in self._residents[name]:
            self._advance(resident)

    async def _check_devices(self, resident: Resident, node: Json) -> None:
        """Look at the devices again, now that the watches have had time, and then afresh."""
        uid, name = resident.pod["metadata"]["uid"], node["metadata"]["name"]
        if found := self._devices.misfit(resident.pod, node):
            devices = Devices(await self._api.items(CLAIMS), await self._api.items(SLICES))
            # These are read last: a pod or node that is still there has not taken its claims or
            # slices away.
            node = await self._api.request("GET", _path(node))
            pod = await self._api.request("GET", _path(resident.pod))
            if pod["metadata"]["uid"] != uid or pod["status"]["phase"] != "Pending":
                return
            found = devices.misfit(pod, node)
            if found and _awaits_driver(node, devices):
                again = partial(self._check_devices, resident, node)
                self._plan(pod, again, after=NO_DRIVER_RETRY_SECONDS)
                return
        if resident.has_devices or resident.misfit:
            return
        if found:
            self._refuse(resident, found)
        else:
            resident.has_devices = True
        if uid in self._residents[name]:
            self._advance(resident)

    def _refuse(self, resident: Resident, found: Misfit) -> None:
        resident.misfit = found
        metadata, node = resident.pod["metadata"], resident.pod["spec"]["nodeName"]
        self.refusals.append(
            Refusal(metadata["namespace"], metadata["name"], node, found.reason, found.message)
        )

    def _report(self, pod: Json, status: Callable[[], Json], *, after: float = 0.0) -> None:
        self._plan(pod, lambda: self._write_status(pod, status()), after=after)

    async def _write_status(self, item: Json, status: Json) -> None:
        patch = as_of(item) | {"status": status}
        await self._api.send("PATCH", f"{_path(item)}/status", patch, content_type=STRATEGIC_PATCH)

    async def _remove(self, pod: Json) -> None:
        options = {"gracePeriodSeconds": 0, "preconditions": as_of(pod)["metadata"]}
        await self._api.send("DELETE", _path(pod), options)


def _awaits_driver(node: Json, devices: Devices) -> bool:
    """Whether the node asks for GPUs that the simulated driver has yet to publish."""
    metadata = node["metadata"]
    asks = metadata.get("annotations", {}).get(GPU_COUNT, "0") != "0"
    return asks and not devices.is_complete((DRIVER, metadata["name"]))


def _endings(resident: Resident, script: Script) -> list[tuple[float, Callable[[], Json]]]:
    """Each way in which the pod may end: when, and with what status."""
    pod = resident.pod
    endings: list[tuple[float, Callable[[], Json]]] = []
    if start := pod["status"].get("startTime"):
        resident.started = resident.started or _moment(start)
        deadline = pod["spec"].get("activeDeadlineSeconds", math.inf)
        overdue = "Pod was active on the node longer than the specified deadline"
        endings += [
            (resident.started + script.run_for, partial(statuses.finished, pod, script.exit_code)),
            (
                resident.started + deadline,
                partial(statuses.failed, pod, "DeadlineExceeded", overdue),
            ),
        ]
    if due := pod["metadata"].get("deletionTimestamp"):
        grace = pod["metadata"].get("deletionGracePeriodSeconds", 0)
        resident.deleted = resident.deleted or _moment(due, earlier_by=grace)
        stopped = resident.deleted + script.time_to_stop(grace)
        endings.append((stopped, partial(statuses.finished, pod, TERMINATED_BY_SIGTERM)))
    return endings


def _moment(timestamp: str, *, earlier_by: float = 0.0) -> float:
    """Timestamps are cut to whole seconds. Take the latest past moment that one can stand for."""
    return min(time.time(), datetime.fromisoformat(timestamp).timestamp() + 1 - earlier_by)


def _path(item: Json) -> str:
    metadata = item["metadata"]
    if namespace := metadata.get("namespace"):
        return f"/api/v1/namespaces/{namespace}/pods/{metadata['name']}"
    return f"/api/v1/nodes/{metadata['name']}"
