"""Finds promtool, or unpacks Debian's beside the test runner. conda-forge's Prometheus lacks it."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PACKAGES = "promtool", "prometheus"
"""Before Debian 13, it is in the second."""


def find():
    """None on a system that has neither promtool nor apt."""
    own = Path(sys.executable).with_name("promtool")
    if found := shutil.which("promtool") or shutil.which(own):
        return found
    if not shutil.which("apt-get"):
        return None
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "lists" / "partial").mkdir(parents=True)
        # With its state in this folder, apt needs no root and changes nothing of the system.
        apt = ["apt-get", "-qq", f"-oDir::State::Lists={folder}/lists", f"-oDir::Cache={folder}"]
        subprocess.run([*apt, "update"], check=True)
        any(
            subprocess.run([*apt, "download", each], cwd=folder).returncode == 0
            for each in PACKAGES
        )
        (package,) = folder.glob("*.deb")
        subprocess.run(["dpkg-deb", "--extract", package, folder / "files"], check=True)
        return shutil.move(folder / "files/usr/bin/promtool", own)
