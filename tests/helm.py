"""Runs the real helm, with none of the user's settings and no cluster but the one given."""

import os
import subprocess
from pathlib import Path

import yaml

from berth.sandbox.binaries import Download, cached
from berth.sandbox.install import shipped

CHART = shipped("manifests") / "chart"
HELM = Download("Helm", "4.2", ("kubernetes-helm 4.2.*",), ("helm",), "set HELM to helm's path")


async def program():
    return Path(os.environ.get("HELM") or await cached(HELM) / "helm")


class HelmError(Exception):
    pass


class Helm:
    def __init__(self, program, home, kubeconfig):
        self._program = program
        self._environment = {"HOME": str(home), "KUBECONFIG": str(kubeconfig)}

    @classmethod
    async def find(cls, home, kubeconfig=os.devnull):
        return cls(await program(), home, kubeconfig)

    def __call__(self, *args, values=None):
        ran = subprocess.run(
            [self._program, *args, *(["--values=-"] if values else [])],
            input=yaml.safe_dump(values),
            env=self._environment,
            capture_output=True,
            text=True,
        )
        if ran.returncode:
            raise HelmError(ran.stderr)
        return ran.stdout

    def render(self, values=None, *flags, chart=CHART):
        return by_name(self("template", "berth", chart, *flags, values=values))


def by_name(text):
    """The objects of a YAML stream, by kind and name."""
    objects = list(filter(None, yaml.load_all(text, yaml.CSafeLoader)))
    found = {(each["kind"], each["metadata"]["name"]): each for each in objects}
    assert len(found) == len(objects)
    return found
