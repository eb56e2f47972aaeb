"""Loads each workload once, so that every run of it can start from a copy of etcd's data."""

import asyncio
import hashlib
import json
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from berth.kube.client.api import MERGE_PATCH, Client, Json
from berth.sandbox.binaries import VERSION
from berth.sandbox.control_plane import ControlPlane
from berth.sandbox.install import install, shipped
from tests import devices
from tests.e2e.kinds import discover

NAMESPACE = "default"
LOADERS = 32


@dataclass(frozen=True, eq=False)
class Workload:
    """Objects, created in no set order, on top of `base`. All in `base` are strictly older."""

    name: str
    objects: list[Json]
    base: "Workload | None" = None

    def of_kind(self, kind: str) -> list[Json]:
        below = self.base.of_kind(kind) if self.base else []
        return below + [each for each in self.objects if each["kind"] == kind]

    @cached_property
    def digest(self) -> str:
        """Differs whenever the stored objects would, so that no stale snapshot is ever used."""
        if self.base:
            below = self.base.digest
        else:
            below = [VERSION, *map(Path.read_text, sorted(shipped("crds").glob("*.yaml")))]
        return hashlib.sha256(json.dumps([below, self.objects]).encode()).hexdigest()[:12]


class Snapshots:
    def __init__(self, folder: Path, say: Callable[[str], None]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._say = say

    async def of(self, workload: Workload) -> Path:
        snapshot = self._folder / f"{workload.name}-{workload.digest}"
        if not snapshot.exists():
            await self._make(workload, snapshot)
        return snapshot

    async def _make(self, workload: Workload, snapshot: Path) -> None:
        base = await self.of(workload.base) if workload.base else None
        self._say(f"loading {workload.name}: {len(workload.objects):,} objects")
        async with ControlPlane(controller_manager=False, snapshot=base) as plane:
            if not base:
                await install(plane)
            async with plane.connect() as api:
                await _load(api, workload.objects)
                await _make_claims(api, workload)
            # What is loaded on top must be younger, and creation times are in whole seconds.
            await asyncio.sleep(1 - time.time() % 1)
            # Renamed into place, so that an interrupted save is never taken for a snapshot.
            with tempfile.TemporaryDirectory(dir=self._folder) as staging:
                await plane.stop_and_save(Path(staging, "data"))
                Path(staging, "data").rename(snapshot)


async def _make_claims(api: Client, workload: Workload) -> None:
    """Do the claim controller's work if there is a template, which all pods then name."""
    for template in workload.of_kind("ResourceClaimTemplate"):
        path = f"/api/v1/namespaces/{NAMESPACE}/pods"
        made = [devices.instantiate(pod, template) for pod in await api.items(path)]
        await _load(api, [claim for _, claim in made])
        for pod, _ in made:
            status = f"{path}/{pod['metadata']['name']}/status"
            await api.send("PATCH", status, {"status": pod["status"]}, content_type=MERGE_PATCH)


async def _load(api: Client, objects: list[Json]) -> None:
    kinds = await discover(api)
    remaining = iter(objects)

    async def work() -> None:
        for item in remaining:
            path = kinds[item["kind"]].path(NAMESPACE)
            await api.send("POST", path, item, timeout=60)
            if "status" in item and item["kind"] != "Node":  # Only a Node is born with its status.
                path = f"{path}/{item['metadata']['name']}/status"
                await api.send("PATCH", path, {"status": item["status"]}, content_type=MERGE_PATCH)

    await asyncio.gather(*(work() for _ in range(LOADERS)))
