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

from berth.sandbox.errors import SandboxError

VERSION = "1.34"
PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")
PACKAGES = (f"kubernetes-server {VERSION}.*", f"kubernetes-client {VERSION}.*", "etcd >=3.4.16")
REMEDY = f"set KUBEBUILDER_ASSETS to a folder that holds {', '.join(PROGRAMS)}"


async def find_binaries() -> Path:
    """Return a folder that holds all of `PROGRAMS`."""
    if assets := os.environ.get("KUBEBUILDER_ASSETS"):
        folder = Path(assets).expanduser().absolute()
        if missing := _missing(folder):
            raise SandboxError(
                f"KUBEBUILDER_ASSETS ({folder}) lacks {', '.join(missing)}: "
                "add what is missing, or unset the variable to download everything"
            )
        return folder
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser().absolute() / "berth"
    prefix = cache / f"kubernetes-{VERSION}"
    try:
        if not _complete(prefix):
            async with _locked(cache):
                if not _complete(prefix):  # Whoever held the lock may have done the work.
                    await _download(prefix)
    except OSError as error:
        raise SandboxError(
            f"cannot use the cache {cache} ({error}): set XDG_CACHE_HOME to a writable folder"
        ) from error
    return prefix / "bin"


def _missing(folder: Path) -> list[str]:
    return [name for name in PROGRAMS if not shutil.which(folder / name)]


def _complete(prefix: Path) -> bool:
    return (prefix / ".complete").exists() and not _missing(prefix / "bin")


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


async def _download(prefix: Path) -> None:
    import rattler
    from rattler.exceptions import SolverError

    print(f"Downloading Kubernetes {VERSION} from conda-forge into {prefix}", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)  # What an interrupted download left.
    downloads = prefix / "downloads"
    try:
        records = await rattler.solve(
            ["conda-forge"],
            PACKAGES,
            gateway=rattler.Gateway(cache_dir=downloads / "index", show_progress=True),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, downloads / "packages", show_progress=True)
    except SolverError as error:
        raise SandboxError(
            f"conda-forge has no Kubernetes {VERSION} control plane for "
            f"{platform.system()} on {platform.machine()}: {REMEDY}"
        ) from error
    except Exception as error:  # Rattler's errors share no base class.
        raise SandboxError(
            f"cannot download from conda-forge ({error}): try again, or {REMEDY}"
        ) from error
    shutil.rmtree(downloads)
    (prefix / ".complete").touch()
