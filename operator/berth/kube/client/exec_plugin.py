"""Running a kubeconfig's credential plugin. kubernetes-asyncio cannot tell it of the cluster."""

import asyncio
import base64
import json
import os
import sys
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any

import msgspec

from berth.kube.client.kubeconfig import Cluster, Exec, KubeconfigError

SECONDS = 30.0

_EXTENSION = "client.authentication.k8s.io/exec"


class Credential(msgspec.Struct, rename="camel"):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""


class _Output(msgspec.Struct, rename="camel"):
    api_version: str
    status: Credential


async def run(plugin: Exec, cluster: Cluster) -> Credential:
    interactive = plugin.interactive_mode != "Never" and bool(sys.stdin and sys.stdin.isatty())
    if plugin.interactive_mode == "Always" and not interactive:
        raise KubeconfigError("its exec plugin needs a terminal")
    spec: dict[str, Any] = {"interactive": interactive}
    if plugin.provide_cluster_info:
        spec["cluster"] = _describe(cluster)
    info = {"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec}
    added = {each.name: each.value for each in plugin.env or ()}
    try:
        process = await asyncio.create_subprocess_exec(
            plugin.command,
            *plugin.args or (),
            env=os.environ | added | {"KUBERNETES_EXEC_INFO": json.dumps(info)},
            stdin=None if interactive else DEVNULL,
            stdout=PIPE,
            stderr=None if interactive else PIPE,
        )
    except OSError as error:
        cause = f"cannot run {plugin.command}: {error.strerror}"
        raise KubeconfigError(". ".join(filter(None, (cause, plugin.install_hint)))) from None
    try:
        output, complaint = await asyncio.wait_for(process.communicate(), SECONDS)
    except TimeoutError:
        raise KubeconfigError("its exec plugin does not answer") from None
    finally:
        if process.returncode is None:
            process.kill()
    if process.returncode:
        said = (complaint or b"").decode(errors="replace")
        raise KubeconfigError(f"its exec plugin exited with {process.returncode}: {said}")
    return _credential(plugin, output)


def _describe(cluster: Cluster) -> dict[str, Any]:
    described: dict[str, Any] = msgspec.to_builtins(cluster)
    if file := described.pop("certificate-authority", None):
        described["certificate-authority-data"] = base64.b64encode(Path(file).read_bytes()).decode()
    for each in described.pop("extensions", None) or ():
        if each["name"] == _EXTENSION:
            described["config"] = each["extension"]
    return described


def _credential(plugin: Exec, output: bytes) -> Credential:
    try:
        found = msgspec.json.decode(output, type=_Output)
    except msgspec.DecodeError as error:
        raise KubeconfigError(f"its exec plugin gave no ExecCredential: {error}") from None
    if found.api_version != plugin.api_version:
        raise KubeconfigError(f"its exec plugin gave {found.api_version}, not {plugin.api_version}")
    status = found.status
    if not (status.token or (status.client_certificate_data and status.client_key_data)):
        raise KubeconfigError("its exec plugin gave neither a token nor a certificate with its key")
    return status
