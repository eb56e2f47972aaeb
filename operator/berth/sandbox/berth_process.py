"""`berth run` as a child process, driven only through what any user has: flags, signals, HTTP."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import aiohttp
import yaml

from berth.kube.client.api import Json
from berth.sandbox.control_plane import ControlPlane, answers
from berth.sandbox.errors import SandboxError
from berth.sandbox.processes import LOOPBACK, Process, free_port


class BerthProcess:
    """Runs while its context is open, or from `start` to `stop`.

    The settings are attributes, read at each start. `config` is a file or the content of one.
    Without a `kubeconfig`, Berth runs as the administrator.
    """

    def __init__(
        self,
        plane: ControlPlane,
        kubeconfig: Path | None = None,
        *,
        config: Json | Path | None = None,
        scheduler_names: Sequence[str] = (),
        leader_elect: bool = False,
        arguments: Sequence[str] = (),
    ) -> None:
        self.kubeconfig = kubeconfig or plane.kubeconfig
        self.config = config
        self.scheduler_names = scheduler_names
        self.leader_elect = leader_elect
        self.arguments = arguments
        self._supervisor = plane.supervisor
        self._port = free_port()
        self._name = self._supervisor.unique_name("berth")
        self.url = f"http://{LOOPBACK}:{self._port}"

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    @property
    def started(self) -> bool:
        """Whether it has ever run."""
        return self._name in self._supervisor.processes

    @property
    def process(self) -> Process:
        """The latest run."""
        if not self.started:
            raise SandboxError("Berth has not been started")
        return self._supervisor.processes[self._name]

    @property
    def log(self) -> str:
        """The output of all runs so far."""
        return self.process.log

    async def start(self, *, wait: bool = True) -> None:
        """Start Berth and, unless told not to, wait until it is ready."""
        process = self._supervisor.spawn(self._name, self._command())
        if wait:
            try:
                await process.until(self.ready)
            except BaseException:
                process.kill()
                raise

    async def stop(self) -> int:
        """Send SIGTERM and return the exit code."""
        return await self.process.stop()

    async def restart(self) -> None:
        """Crash Berth and start it again."""
        self.kill()
        await self.start()

    def kill(self) -> None:
        self.process.kill()

    def pause(self) -> None:
        self.process.pause()

    def resume(self) -> None:
        self.process.resume()

    async def ready(self) -> bool:
        return await answers(f"{self.url}/readyz")

    async def readiness(self) -> str:
        """What /readyz says, once it passes."""
        return await self._get("/readyz")

    async def metrics(self) -> dict[str, float]:
        """Samples by their name as exposed, such as `berth_holds{kind="assumed"}`."""
        lines = (await self._get("/metrics")).splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if line and not line.startswith("#"))
        return {name: float(value) for name, value in samples}

    async def _get(self, path: str) -> str:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=10)) as session,
            session.get(self.url + path, raise_for_status=True) as reply,
        ):
            return await reply.text()

    def _command(self) -> list[str | Path]:
        command: list[str | Path] = [sys.executable, "-m", "berth.cli", "run"]
        command += ["--kubeconfig", self.kubeconfig.absolute()]
        command += ["--http-address", f"{LOOPBACK}:{self._port}"]
        if not self.leader_elect:
            command.append("--no-leader-elect")
        for name in self.scheduler_names:
            command += ["--scheduler-name", name]
        if isinstance(self.config, Path):
            command += ["--config", self.config.absolute()]
        elif self.config is not None:
            file = self._supervisor.folder / f"{self._name}.yaml"
            file.write_text(yaml.safe_dump(self.config))
            command += ["--config", file]
        return [*command, *self.arguments]
