"""Runs a guide as its reader would: each `sh` block in one shell, checked against what it shows."""

import asyncio
import re
import secrets
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from berth.sandbox.processes import clean_environment

GUIDES = Path(__file__).parents[1] / "docs" / "guides"
TIMEOUT = 60.0
_STEP = re.compile(r"^```sh\n(.*?)^```\n(?:```text\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)
_VARYING = (
    (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", "TIME"),
    (r"\((in \w+|\w+ ago)\)", ""),
    (r"-\d+-[a-z0-9]{5}\b", "-RANDOM"),
    (r"127\.0\.0\.1:\d+", "SERVER"),
    (r"\d+ (?=other object|left out)", "SOME "),
)


class Step(NamedTuple):
    commands: str
    shown: str | None
    """The output that the guide shows. Such a step only reads, so it may be repeated."""


def steps(name):
    found = _STEP.finditer((GUIDES / f"{name}.md").read_text())
    return [Step(*each.groups()) for each in found]


def gist(output):
    """Without times, generated names and the places where lines break."""
    for pattern, word in _VARYING:
        output = re.sub(pattern, word, " ".join(output.split()))
    return output.split()


class Shell:
    def __init__(self, process):
        self._process = process

    async def run(self, commands):
        """Returns the output. The shell ends with the first command that fails."""
        end = secrets.token_hex(8)
        self._process.stdin.write(f"{{\n{commands}\n}} </dev/null\necho {end}\n".encode())
        try:
            async with asyncio.timeout(TIMEOUT):
                output = await self._process.stdout.readuntil(f"{end}\n".encode())
        except asyncio.IncompleteReadError as error:
            raise AssertionError(f"{commands}\nfailed:\n{error.partial.decode()}") from None
        return output.decode().removesuffix(f"{end}\n")

    async def follow(self, step):
        deadline, output = time.monotonic() + TIMEOUT, await self.run(step.commands)
        while step.shown is not None and gist(output) != gist(step.shown):
            assert time.monotonic() < deadline, f"{step.commands}\nprints:\n{output}"
            output = await self.run(step.commands)


@asynccontextmanager
async def shell(plane, folder, *programs):
    """In `folder`, with a kubeconfig of its own. `programs` are more folders for the path."""
    (kubeconfig := folder / "kubeconfig").write_text(plane.kubeconfig.read_text())
    kubeconfig.chmod(0o600)
    path = *programs, Path(sys.executable).parent, plane.binaries, "/usr/bin", "/bin"
    own = {"KUBECONFIG": kubeconfig, "HOME": folder, "PATH": ":".join(map(str, path))}
    process = await asyncio.create_subprocess_exec(
        *("bash", "-euo", "pipefail"),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
        cwd=folder,
        env=clean_environment() | own,
    )
    try:
        yield Shell(process)
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()
