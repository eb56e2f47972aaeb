"""Finds the control plane's programs, downloading them once into the user's cache."""

import asyncio
import fcntl
import os
import platform
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from berth.sandbox.errors import SandboxError

VERSION = "1.34"
PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")


class Download(NamedTuple):
    """Programs from conda-forge that share one folder of the cache."""

    name: str
    version: str
    packages: tuple[str, ...]
    programs: tuple[str, ...]
    remedy: str
    """What to do if they cannot be downloaded."""


_KUBERNETES = Download(
    "Kubernetes",
    VERSION,
    (f"kubernetes-server {VERSION}.*", f"kubernetes-client {VERSION}.*", "etcd >=3.4.16"),
    PROGRAMS,
    f"set KUBEBUILDER_ASSETS to a folder that holds {', '.join(PROGRAMS)}",
)


async def find_binaries() -> Path:
    """Return a folder that holds all of `PROGRAMS`."""
    if assets := os.environ.get("KUBEBUILDER_ASSETS"):
        folder = Path(assets).expanduser().absolute()
        if missing := _missing(folder, PROGRAMS):
            raise SandboxError(
                f"KUBEBUILDER_ASSETS ({folder}) lacks {', '.join(missing)}: "
                "add what is missing, or unset the variable to download everything"
            )
        return folder
    return await cached(_KUBERNETES)


async def cached(wanted: Download) -> Path:
    """Return the folder of the cache that holds the programs, downloading them if need be."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser().absolute() / "berth"
    prefix = cache / f"{wanted.name.lower()}-{wanted.version}"
    try:
        if not _complete(wanted, prefix):
            async with _locked(cache):
                if not _complete(wanted, prefix):  # Whoever held the lock may have done the work.
                    await _download(wanted, prefix)
    except OSError as error:
        raise SandboxError(
            f"cannot use the cache {cache} ({error}): set XDG_CACHE_HOME to a writable folder"
        ) from error
    return prefix / "bin"


def _missing(folder: Path, programs: tuple[str, ...]) -> list[str]:
    return [name for name in programs if not shutil.which(folder / name)]


def _complete(wanted: Download, prefix: Path) -> bool:
    return (prefix / ".complete").exists() and not _missing(prefix / "bin", wanted.programs)


@asynccontextmanager
async def _locked(folder: Path) -> AsyncIterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                await asyncio.sleep(0.2)  # Polled, so that Ctrl-C can interrupt the wait.
        yield


async def _download(wanted: Download, prefix: Path) -> None:
    import rattler
    from rattler.exceptions import SolverError

    title = f"{wanted.name} {wanted.version}"
    print(f"Downloading {title} from conda-forge into {prefix}", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)  # What an interrupted download left.
    downloads = prefix / "downloads"
    try:
        records = await rattler.solve(
            ["conda-forge"],
            wanted.packages,
            gateway=rattler.Gateway(cache_dir=downloads / "index", show_progress=True),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, downloads / "packages", show_progress=True)
    except SolverError as error:
        raise SandboxError(
            f"conda-forge has no {title} for {platform.system()} on {platform.machine()}: "
            f"{wanted.remedy}"
        ) from error
    except Exception as error:  # Rattler's errors share no base class.
        raise SandboxError(
            f"cannot download from conda-forge ({error}): try again, or {wanted.remedy}"
        ) from error
    shutil.rmtree(downloads)
    (prefix / ".complete").touch()
