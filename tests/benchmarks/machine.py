"""What the machine is, and what its processes use, as Linux's /proc tells it."""

import asyncio
import os
import platform
import re
import time
from pathlib import Path

PROC = Path("/proc")
QUIET_SECONDS = 0.3
QUIET_CORES = 0.1
LONGEST_SETTLING = 30.0


def describe() -> str:
    model = re.search(r"^model name\s*: (.*)", (PROC / "cpuinfo").read_text(), re.MULTILINE)
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{_mebibytes(PROC / 'meminfo', 'MemTotal') / 1024:.0f} GiB, "
        f"Linux {platform.release()}, Python {platform.python_version()}"
    )


def cpu_seconds(pid: int) -> float:
    """User and system time of all the process's threads."""
    fields = (PROC / str(pid) / "stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def busy_seconds() -> float:
    """The time that all cores together have not been idle."""
    user, nice, system, _, _, *interrupted = map(int, (PROC / "stat").read_text().split()[1:9])
    return (user + nice + system + sum(interrupted)) / os.sysconf("SC_CLK_TCK")


def resident_mebibytes(pid: int, *, peak: bool = False) -> float:
    return _mebibytes(PROC / str(pid) / "status", "VmHWM" if peak else "VmRSS")


async def settle(*pids: int) -> None:
    """Wait for a lull in these processes' work. If none comes, that work gets measured."""
    deadline = time.monotonic() + LONGEST_SETTLING
    while time.monotonic() < deadline:
        before = sum(map(cpu_seconds, pids))
        await asyncio.sleep(QUIET_SECONDS)
        if sum(map(cpu_seconds, pids)) - before < QUIET_CORES * QUIET_SECONDS:
            return


def _mebibytes(file: Path, key: str) -> float:
    return int(re.search(rf"^{key}:\s*(\d+) kB", file.read_text(), re.MULTILINE)[1]) / 1024
