"""Child processes with logs, in a private folder, that never outlive their parent.

Nothing here belongs to an event loop, so a process started in one loop can be used from another.
"""

import asyncio
import itertools
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Self

from berth.sandbox import reaper
from berth.sandbox.errors import SandboxError

LOOPBACK = "127.0.0.1"
START_SECONDS = 90.0
STOP_SECONDS = 15.0
POLL_SECONDS = 0.02


def free_port() -> int:
    """Pick a port below the ephemeral range, where no client takes it during a restart."""
    for port in random.SystemRandom().sample(range(20000, 32000), 100):
        with socket.socket() as probe:
            try:
                probe.bind((LOOPBACK, port))
            except OSError:
                continue
        return port
    raise SandboxError(f"found no free port on {LOOPBACK}")


def clean_environment() -> dict[str, str]:
    """This process's environment, less all that could lead a child to another cluster."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("KUBE", "ETCD_")) and not name.lower().endswith("_proxy")
    }


class Process:
    """A program that was started, with its output in a log file."""

    def __init__(self, name: str, child: subprocess.Popen[bytes], log_file: Path) -> None:
        self.name = name
        self.log_file = log_file
        self._child = child

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def exit_code(self) -> int | None:
        """None while it runs, and minus the signal's number if one ended it."""
        return self._child.poll()

    @property
    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def failure(self, what: str) -> SandboxError:
        tail = "\n".join(self.log.splitlines()[-20:])
        return SandboxError(f"{self.name} {what}. Its log ends:\n{tail}")

    def check(self) -> None:
        """Raise if the program has ended."""
        if self.exit_code is not None:
            raise self.failure(f"exited with code {self.exit_code}")

    async def until(self, ready: Callable[[], Awaitable[bool]]) -> None:
        """Wait for the program to be ready, and raise if it ends or takes too long."""
        deadline = time.monotonic() + START_SECONDS
        while not await ready():
            self.check()
            if time.monotonic() > deadline:
                raise self.failure(f"was not ready in {START_SECONDS:g} s")
            await asyncio.sleep(2 * POLL_SECONDS)

    async def wait(self) -> int:
        while (code := self.exit_code) is None:
            await asyncio.sleep(POLL_SECONDS)
        return code

    def pause(self) -> None:
        self._child.send_signal(signal.SIGSTOP)

    def resume(self) -> None:
        self._child.send_signal(signal.SIGCONT)

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()

    async def stop(self) -> int:
        """Send SIGTERM, then SIGKILL if that is not heeded. Returns the exit code."""
        self._child.terminate()
        self.resume()
        try:
            await asyncio.wait_for(self.wait(), STOP_SECONDS)
        except TimeoutError:
            self.kill()
        return await self.wait()


class Supervisor:
    """A private folder and the processes that work in it. Both go when the context ends."""

    def __enter__(self) -> Self:
        self.folder = Path(tempfile.mkdtemp(prefix="berth-sandbox-"))
        self.processes: dict[str, Process] = {}
        self._serial = itertools.count(1)
        self._reaper = subprocess.Popen(
            [sys.executable, "-I", "-S", reaper.__file__, self.folder],
            stdin=subprocess.PIPE,
            process_group=0,
        )
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes.values():
            process.kill()
        shutil.rmtree(self.folder, ignore_errors=True)
        self._reaper.communicate()

    def unique_name(self, stem: str) -> str:
        """A name for one of several processes of the same program."""
        return f"{stem}-{next(self._serial)}"

    def spawn(self, name: str, command: Sequence[str | Path]) -> Process:
        """Start a program. One that takes an ended program's name continues its log."""
        if name in self.processes and self.processes[name].exit_code is None:
            raise SandboxError(f"{name} is already running")
        log_file = self.folder / f"{name}.log"
        with log_file.open("ab") as log:
            try:
                child = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd=self.folder,
                    env=clean_environment(),
                    process_group=self._reaper.pid,
                )
            except OSError as error:
                raise SandboxError(f"cannot start {name}: {error}") from error
        self.processes[name] = Process(name, child, log_file)
        return self.processes[name]
