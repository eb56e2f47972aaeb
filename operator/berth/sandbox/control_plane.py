"""A throwaway Kubernetes control plane: the real programs, on loopback, with fresh credentials."""

import asyncio
import secrets
import shutil
import ssl
import subprocess
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import Self

import aiohttp
import yaml

from berth.kube.client.api import Client, Json
from berth.kube.client.login import Login
from berth.sandbox.binaries import find_binaries
from berth.sandbox.credentials import Credentials
from berth.sandbox.errors import SandboxError
from berth.sandbox.processes import LOOPBACK, Process, Supervisor, clean_environment, free_port

CLIENT_QPS = 5000
TOKEN_SECONDS = 365 * 24 * 3600
DRA_ALPHA_GATES = (
    "DRAConsumableCapacity",
    "DRADeviceBindingConditions",
    "DRADeviceTaints",
    "DRAExtendedResource",
    "DRAPartitionableDevices",
)

# Etcd asks for no credentials, so it listens on sockets in the private folder, not on ports.
# It wants them named like host:port.
ETCD_SOCKET = "etcd:0"
ETCD_PEER_SOCKET = "etcd-peer:0"
ETCD_DATA = "etcd-data"


class ControlPlane:
    """Etcd, kube-apiserver and, unless declined, kube-controller-manager, as a context manager.

    It starts empty, or from a copy of a `snapshot` that `stop_and_save` made. `dra_alpha` turns
    on DRA's alpha features in every program.
    """

    def __init__(
        self,
        *,
        controller_manager: bool = True,
        snapshot: Path | None = None,
        dra_alpha: bool = False,
    ) -> None:
        self.dra_alpha = dra_alpha
        self._with_controllers = controller_manager
        self._snapshot = snapshot

    async def __aenter__(self) -> Self:
        self.binaries = await find_binaries()
        with ExitStack() as stack:
            self.supervisor = stack.enter_context(Supervisor())
            self.folder = self.supervisor.folder
            self.credentials = Credentials(self.folder)
            self.port = free_port()
            self.server = f"https://{LOOPBACK}:{self.port}"
            self.kubeconfig = self.folder / "kubeconfig"
            self.credentials.write_kubeconfig(
                self.kubeconfig, self.server, self.credentials.admin_token, "default"
            )
            if self._snapshot:
                shutil.copytree(self._snapshot, self.folder / ETCD_DATA)
            await self._start_etcd()
            await self.start_api_server()
            if self._with_controllers:
                await self._start_controller_manager()
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def processes(self) -> dict[str, Process]:
        """All that was started, by name: "etcd", "kube-apiserver" and so on."""
        return self.supervisor.processes

    @asynccontextmanager
    async def connect(self, *, connections: int = 64) -> AsyncIterator[Client]:
        """Open an administrator's connection in the running event loop."""
        login = await Login.load(self.kubeconfig)
        async with Client(login, connections=connections) as api:
            yield api

    async def kubectl(self, *args: str | Path, stdin: str = "") -> str:
        """Run kubectl as the administrator. Returns its output, or raises with its complaint."""
        settings = {
            "KUBECONFIG": str(self.kubeconfig),
            "KUBECACHEDIR": str(self.folder / "kubectl"),
            "KUBERC": "off",
        }
        result = await asyncio.to_thread(
            subprocess.run,
            [self.binaries / "kubectl", *args],
            input=stdin,
            env=clean_environment() | settings,
            capture_output=True,
            text=True,
        )
        if result.returncode:
            raise SandboxError(f"kubectl {' '.join(map(str, args))}: {result.stderr.strip()}")
        return result.stdout

    async def kubeconfig_for(
        self, namespace: str, service_account: str, *, server: str | None = None
    ) -> Path:
        """Write a kubeconfig for a ServiceAccount. Name another `server` to put a proxy between."""
        async with self.connect() as api:
            reply = await api.request(
                "POST",
                f"/api/v1/namespaces/{namespace}/serviceaccounts/{service_account}/token",
                {"spec": {"expirationSeconds": TOKEN_SECONDS}},
            )
        file = self.folder / f"kubeconfig-{service_account}-{secrets.token_hex(4)}"
        token = reply["status"]["token"]
        self.credentials.write_kubeconfig(file, server or self.server, token, namespace)
        return file

    async def stop_and_save(self, snapshot: Path) -> None:
        """Stop serving, and move all stored objects to the new folder `snapshot`."""
        self.processes["kube-apiserver"].kill()
        await self.processes["etcd"].stop()
        shutil.move(self.folder / ETCD_DATA, snapshot)

    async def restart_api_server(self) -> None:
        """Crash the API server and start it again. Watches break, and those behind it expire."""
        self.processes["kube-apiserver"].kill()
        await self.start_api_server()

    async def start_api_server(self) -> None:
        # Each of these does something that only a controller which is not running would undo.
        disabled = ["ServiceAccount", "TaintNodesByCondition"]
        if not self._with_controllers:
            disabled.append("StorageObjectInUseProtection")
        await self._serve(
            "kube-apiserver",
            self.port,
            "/readyz",
            f"--etcd-servers=unix://{ETCD_SOCKET}",
            f"--advertise-address={LOOPBACK}",
            "--endpoint-reconciler-type=none",  # The others refuse a loopback address.
            "--service-cluster-ip-range=10.96.0.0/16",
            "--authorization-mode=RBAC",
            f"--token-auth-file={self.credentials.token_file}",
            "--service-account-issuer=berth-sandbox",
            f"--service-account-key-file={self.credentials.signing_key}",
            f"--service-account-signing-key-file={self.credentials.signing_key}",
            f"--disable-admission-plugins={','.join(disabled)}",
            "--allow-privileged",
            # DeviceTaintRules are in this version.
            *(["--runtime-config=resource.k8s.io/v1alpha3=true"] if self.dra_alpha else []),
        )

    async def start_kube_scheduler(
        self, config: Json | None = None, *flags: str, kubeconfig: Path | None = None
    ) -> Process:
        """Start kube-scheduler. `config` replaces top-level keys of its configuration."""
        settings = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "leaderElection": {"leaderElect": False},
            "clientConnection": {
                "kubeconfig": str(kubeconfig or self.kubeconfig),
                "qps": CLIENT_QPS,
                "burst": CLIENT_QPS,
            },
        }
        file = self.folder / "kube-scheduler.yaml"
        file.write_text(yaml.safe_dump(settings | (config or {})))
        return await self._serve(
            "kube-scheduler", free_port(), "/readyz", f"--config={file}", *flags
        )

    async def _start_etcd(self) -> None:
        clients, peers = f"unix://{ETCD_SOCKET}", f"unix://{ETCD_PEER_SOCKET}"
        command: list[str | Path] = [
            self.binaries / "etcd",
            f"--data-dir={ETCD_DATA}",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
            "--unsafe-no-fsync",
            # A lone member still waits out an election before it serves.
            "--heartbeat-interval=20",
            "--election-timeout=100",
        ]

        async def listening() -> bool:
            return (self.folder / ETCD_SOCKET).exists()

        await self.supervisor.spawn("etcd", command).until(listening)

    async def _start_controller_manager(self) -> None:
        await self._serve(
            "kube-controller-manager",
            free_port(),
            "/healthz",
            f"--kubeconfig={self.kubeconfig}",
            "--leader-elect=false",
            # Simulated nodes send no heartbeats and attach no disks. `*` includes the
            # resourceclaim-controller, which makes only 10 claims a second at the default rate.
            "--controllers=*,-nodelifecycle,-attachdetach,-ttl",
            f"--kube-api-qps={CLIENT_QPS}",
            f"--kube-api-burst={CLIENT_QPS}",
            "--pvclaimbinder-sync-period=1s",
            f"--flex-volume-plugin-dir={self.folder / 'flex-volumes'}",  # It creates this folder.
        )

    async def _serve(self, program: str, port: int, probe: str, *flags: str) -> Process:
        """Start one of Kubernetes' servers and wait until it answers at the path `probe`."""
        command: list[str | Path] = [
            self.binaries / program,
            f"--bind-address={LOOPBACK}",
            f"--secure-port={port}",
            f"--tls-cert-file={self.credentials.certificate}",
            f"--tls-private-key-file={self.credentials.serving_key}",
        ]
        if self.dra_alpha:
            command.append(f"--feature-gates={','.join(f'{on}=true' for on in DRA_ALPHA_GATES)}")
        process = self.supervisor.spawn(program, [*command, *flags])
        trust = ssl.create_default_context(cafile=self.credentials.certificate)
        await process.until(lambda: answers(f"https://{LOOPBACK}:{port}{probe}", trust))
        return process


async def answers(url: str, trust: ssl.SSLContext | bool = True) -> bool:
    """Whether a GET of `url` gives 200."""
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=5)) as session,
            session.get(url, ssl=trust) as reply,
        ):
            return reply.status == 200
    except (aiohttp.ClientError, OSError):
        return False
