"""What every row is handed: the options that concern it, and fresh clusters on demand."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from berth.sandbox.control_plane import ControlPlane
from tests.benchmarks.cluster import Cluster
from tests.benchmarks.snapshots import Snapshots, Workload
from tests.e2e.kinds import discover


@dataclass(frozen=True)
class Bench:
    snapshots: Snapshots
    scale: float
    traces: Path | None
    profile: Path | None

    @asynccontextmanager
    async def cluster(self, workload: Workload, subject: str) -> AsyncIterator[Cluster]:
        """A control plane that holds `workload` and is at rest, with no scheduler yet."""
        snapshot = await self.snapshots.of(workload)
        async with (
            ControlPlane(controller_manager=False, snapshot=snapshot) as plane,
            plane.connect() as api,
        ):
            cluster = Cluster(plane, api, subject, self.profile)
            # The API server is ready before its caches are full, and starts the cache of a custom
            # kind only when first asked. No scheduler should be charged for either.
            for kind in set((await discover(api)).values()):
                if kind.group.endswith("berth.dev"):
                    await api.send("GET", kind.path(), query={"limit": "1"})
            await cluster.settle()
            gc.collect()
            gc.freeze()  # A collection that walks the workloads would delay the observer.
            try:
                yield cluster
            finally:
                gc.unfreeze()
