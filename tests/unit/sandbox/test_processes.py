"""Finding the sandbox's programs, explaining why one did not start, and leaving none behind."""

import asyncio
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import rattler
from rattler.exceptions import SolverError
from typer.testing import CliRunner

from berth.cli.main import app
from berth.sandbox.binaries import PROGRAMS, find_binaries
from berth.sandbox.control_plane import ControlPlane
from berth.sandbox.errors import SandboxError


def write_programs(folder, names=PROGRAMS, script=""):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)


@pytest.fixture
def installs(monkeypatch, tmp_path):
    """An empty cache, and a channel that installs empty programs. Lists each prefix installed."""
    prefixes = []

    async def solve(*_, **__):
        return []

    async def install(_, prefix, downloads, **__):
        prefixes.append(prefix)
        downloads.mkdir(parents=True)
        await asyncio.sleep(0)
        write_programs(prefix / "bin")

    monkeypatch.delenv("KUBEBUILDER_ASSETS", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(rattler, "solve", solve)
    monkeypatch.setattr(rattler, "install", install)
    return prefixes


async def test_two_at_once_download_once(installs):
    first, second = await asyncio.gather(find_binaries(), find_binaries())
    assert first == second
    assert installs == [first.parent]


async def test_an_interrupted_download_is_not_trusted(installs, tmp_path):
    prefix = tmp_path / "berth" / "kubernetes-1.34"
    write_programs(prefix / "bin")
    await find_binaries()
    assert installs == [prefix]


async def test_an_unsupported_platform_is_told_what_to_do(installs, monkeypatch):
    async def solve(*_, **__):
        raise SolverError("no candidates")

    monkeypatch.setattr(rattler, "solve", solve)
    with pytest.raises(SandboxError, match=r"has no Kubernetes .* set KUBEBUILDER_ASSETS"):
        await find_binaries()


async def test_programs_missing_from_the_assets_are_named(monkeypatch, tmp_path):
    write_programs(tmp_path, ["etcd", "kube-apiserver", "kubectl"])
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(tmp_path))
    with pytest.raises(SandboxError, match="lacks kube-controller-manager, kube-scheduler:"):
        await find_binaries()


async def test_a_failed_start_shows_the_log_and_cleans_up(monkeypatch, tmp_path):
    write_programs(tmp_path, script="echo the disk is full; exit 3")
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(tmp_path))
    plane = ControlPlane()
    with pytest.raises(SandboxError, match=r"etcd exited with code 3.*\nthe disk is full"):
        await plane.__aenter__()
    assert not plane.folder.exists()


def test_a_missing_extra_gets_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "rattler", None)
    result = CliRunner().invoke(app, ["sandbox"])
    assert result.exit_code == 1
    [line] = result.output.splitlines()
    assert "pip install 'berth-scheduler[sandbox]'" in line


CHILD = """
import os, signal, socket, sys
connection = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
connection.sendall(os.getcwd().encode())
signal.signal(signal.SIGHUP, signal.SIG_IGN)
signal.pause()
"""
PARENT = """
import signal, sys
from berth.sandbox.processes import Supervisor
with Supervisor() as supervisor:
    supervisor.spawn("child", [sys.executable, "-c", *sys.argv[1:]])
    signal.pause()
"""


def test_nothing_outlives_a_parent_that_is_killed():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        command = [sys.executable, "-c", PARENT, CHILD, str(server.getsockname()[1])]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as parent:
            try:
                child, _ = server.accept()
                child.settimeout(30)
                folder = Path(child.recv(4096).decode())
                assert folder.is_dir()
            finally:
                parent.send_signal(signal.SIGKILL)
            parent.communicate(timeout=30)  # The reaper shares this pipe until it is done.
    with child:
        assert child.recv(1) == b""
    assert not folder.exists()
