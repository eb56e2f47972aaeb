"""The cluster of one run: how each scheduler is started on it, and what can be read from it."""

import asyncio
import os
import time
from collections.abc import Callable
from pathlib import Path

from berth.kube.client.api import Client, Json
from berth.sandbox.berth_process import BerthProcess
from berth.sandbox.control_plane import ControlPlane
from berth.sandbox.processes import Process
from tests.benchmarks import machine
from tests.benchmarks.observer import STALL_SECONDS, Observer
from tests.benchmarks.row import BERTH, KUBE, KUBE_PACKING, RunError
from tests.benchmarks.snapshots import NAMESPACE
from tests.objects import GPU

PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"
EVENTS = f"/api/v1/namespaces/{NAMESPACE}/events"
PROFILE_FORMATS = {".svg": "flamegraph", ".json": "speedscope"}

MOST_ALLOCATED = {
    "type": "MostAllocated",
    "resources": [{"name": name, "weight": 1} for name in ("cpu", "memory", GPU)],
}
PLUGIN_CONFIGS = {
    KUBE: [],
    KUBE_PACKING: [{"name": "NodeResourcesFit", "args": {"scoringStrategy": MOST_ALLOCATED}}],
}


class Cluster:
    def __init__(
        self, plane: ControlPlane, api: Client, subject: str, profile: Path | None
    ) -> None:
        self.api = api
        self.plane = plane
        self._subject = subject
        self._profile = profile

    @property
    def scheduler(self) -> Process | None:
        """None until it has been spawned."""
        processes = self.plane.processes.values()
        return next((each for each in processes if each.name.startswith((BERTH, KUBE))), None)

    async def start_scheduler(self) -> None:
        """Returns once it is ready, by when it may have bound pods."""
        if self._subject != BERTH:
            # It answers to Berth's name, so that both are given the very same pods.
            profile = {"schedulerName": BERTH, "pluginConfig": PLUGIN_CONFIGS[self._subject]}
            await self.plane.start_kube_scheduler({"profiles": [profile]})
            return
        berth = BerthProcess(self.plane)
        await berth.start(wait=False)
        if self._profile:
            await self._start_profiler(berth.process)
        await berth.process.until(berth.ready)

    async def stop_scheduler(self) -> None:
        self._check()
        self.scheduler.kill()
        # The profiler writes its file when what it follows has ended.
        if (profiler := self.plane.processes.get("py-spy")) and await profiler.wait():
            raise profiler.failure("made no profile")

    def binds(self, path: str = PODS, node: str = "") -> Observer:
        """A bind is seen as ADDED, and the removal of a bound pod as DELETED."""
        fields = f"spec.nodeName={node}" if node else "spec.nodeName!="
        return Observer(self.api, "binds", path, fields, self._check)

    def scheduled_events(self) -> Observer:
        fields = "reason=Scheduled,involvedObject.kind=Pod"
        return Observer(self.api, "Scheduled events", EVENTS, fields, self._check)

    def changes(self, path: str) -> Observer:
        return Observer(self.api, "changes", path, "", self._check)

    async def pods(self, fields: str = "") -> list[Json]:
        return await self.api.items(PODS, {"fieldSelector": fields})

    async def until_all(
        self, what: str, path: str, done: Callable[[Json], bool], fields: str = ""
    ) -> list[Json]:
        """Poll until all these objects are `done`. Too costly to use while anything is timed."""
        deadline = time.monotonic() + STALL_SECONDS
        while not all(map(done, items := await self.api.items(path, {"fieldSelector": fields}))):
            self._check()
            if time.monotonic() > deadline:
                raise RunError(f"waited {STALL_SECONDS:g} s in vain for {what}")
            await asyncio.sleep(1)
        return items

    async def until_bound(self, name: str) -> float:
        """When a pod is first seen bound. It polls, so it needs no watch to outlive a restart."""
        deadline = time.monotonic() + STALL_SECONDS
        while "nodeName" not in (await self.api.request("GET", f"{PODS}/{name}"))["spec"]:
            if time.monotonic() > deadline:
                raise RunError(f"waited {STALL_SECONDS:g} s in vain for {name} to be bound")
            await asyncio.sleep(0.05)
        return time.monotonic()

    def cpu_seconds(self) -> dict[str, float]:
        """What each party has used so far. Much of "all else" means that the machine was busy."""
        pids = {
            "scheduler": self.scheduler.pid,
            "API server": self.plane.processes["kube-apiserver"].pid,
            "etcd": self.plane.processes["etcd"].pid,
            "observer": os.getpid(),
        }
        used = {name: machine.cpu_seconds(pid) for name, pid in pids.items()}
        return used | {"all else": machine.busy_seconds() - sum(used.values())}

    async def settle(self) -> None:
        processes = self.plane.processes.values()
        await machine.settle(*(each.pid for each in processes if each.name != "py-spy"))

    def _check(self) -> None:
        for process in self.plane.processes.values():
            process.check()

    async def _start_profiler(self, berth: Process) -> None:
        await asyncio.sleep(0.3)  # It can only attach to an interpreter that has set itself up.
        kind = PROFILE_FORMATS.get(self._profile.suffix, "raw")
        command = ["py-spy", "record", "--nonblocking", f"--pid={berth.pid}", f"--format={kind}"]
        self.plane.supervisor.spawn("py-spy", [*command, f"--output={self._profile.absolute()}"])
