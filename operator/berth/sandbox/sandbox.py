"""The whole sandbox: a control plane, simulated nodes, storage and GPUs, and Berth."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from berth.kube.client.api import Client, Json
from berth.sandbox.berth_process import BerthProcess
from berth.sandbox.control_plane import ControlPlane
from berth.sandbox.driver import Driver
from berth.sandbox.fleet import fleet
from berth.sandbox.gpu_mode import Mode
from berth.sandbox.install import install, shipped
from berth.sandbox.kubelets import Kubelets
from berth.sandbox.provisioner import PROVISIONER, Provisioner

DEFAULT_CLASS: Json = {
    "metadata": {
        "name": "standard",
        "annotations": {"storageclass.kubernetes.io/is-default-class": "true"},
    },
    "provisioner": PROVISIONER,
    "volumeBindingMode": "WaitForFirstConsumer",
}


@dataclass(frozen=True)
class Sandbox:
    plane: ControlPlane
    api: Client
    kubelets: Kubelets
    berth: BerthProcess

    async def supervise(self) -> NoReturn:
        """Wait until one of the programs ends, and raise with the end of its log."""
        while True:
            for process in self.plane.processes.values():
                process.check()
            await asyncio.sleep(0.5)


@asynccontextmanager
async def open_sandbox(
    nodes: int,
    *,
    config: Path | None = None,
    kube_scheduler: bool = False,
    dra: Mode | None = None,
    dra_alpha: bool = False,
) -> AsyncIterator[Sandbox]:
    dra_alpha = dra_alpha or dra in (Mode.SHAREABLE, Mode.MIG)
    async with ControlPlane(dra_alpha=dra_alpha) as plane, plane.connect() as api:
        account = await install(plane)
        await api.send("POST", "/apis/storage.k8s.io/v1/storageclasses", DEFAULT_CLASS)
        for node in fleet(nodes, dra):
            await api.send("POST", "/api/v1/nodes", node)
        if kube_scheduler:
            await plane.start_kube_scheduler()
        async with (
            Kubelets(api) as kubelets,
            Provisioner(api),
            Driver(api, dra_alpha=dra_alpha),
            BerthProcess(
                plane, account, config=config or shipped("manifests") / "config.yaml"
            ) as berth,
        ):
            yield Sandbox(plane, api, kubelets, berth)
