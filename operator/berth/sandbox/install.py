"""Installs Berth's CustomResourceDefinitions and permissions into a control plane."""

from pathlib import Path

from berth.sandbox.control_plane import ControlPlane
from berth.sandbox.errors import SandboxError
from berth.sandbox.statuses import holds

DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
NAMESPACE = "berth-system"
SERVICE_ACCOUNT = "berth"


def shipped(name: str) -> Path:
    """Find `crds` or `manifests`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    for folder in (package / "shipped" / name, package.parents[1] / name):
        if folder.is_dir():
            return folder
    raise SandboxError(f"this installation has no {name}/ folder: reinstall berth-scheduler")


async def install(plane: ControlPlane) -> Path:
    """Apply the CRDs and what governs Berth's requests. Returns a kubeconfig for its account."""
    names = "rbac.yaml", "tenant-role.yaml", "policy.yaml", "flow-schema.yaml"
    files = shipped("crds"), *(shipped("manifests") / name for name in names)
    await plane.kubectl("apply", *(f"--filename={file}" for file in files))
    async with plane.connect() as api:
        # Not `kubectl wait`, which fails on a definition that has no conditions yet.
        async def established() -> bool:
            return all(holds(each, "Established") for each in await api.items(DEFINITIONS))

        await plane.processes["kube-apiserver"].until(established)
    return await plane.kubeconfig_for(NAMESPACE, SERVICE_ACCOUNT)
