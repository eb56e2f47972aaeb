"""The manual's recipe for CI, run as it is printed, by a user with the viewer role."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from berth.sandbox.binaries import Download, cached
from berth.sandbox.install import shipped
from berth.sandbox.processes import clean_environment
from tests.e2e.test_commands import user
from tests.objects import deployment, manifest, node, pod
from tests.unit.cli.test_workload_manifests import train_job

MANUAL = Path(__file__).parents[2] / "docs" / "explain-files.md"
JQ = Download("jq", "1.6", ("jq 1.6.*",), ("jq",), "put jq on the path")
RUNTIMES = manifest(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    "clustertrainingruntimes.trainer.kubeflow.org",
    spec={
        "group": "trainer.kubeflow.org",
        "scope": "Cluster",
        "names": {"kind": "ClusterTrainingRuntime", "plural": "clustertrainingruntimes"},
        "versions": [
            {"name": "v1alpha1", "served": True, "storage": True}
            | {
                "schema": {
                    "openAPIV3Schema": {"type": "object"}
                    | {"x-kubernetes-preserve-unknown-fields": True}
                }
            }
        ],
    },
)


async def test_the_recipe_passes_only_if_all_is_judged_and_fits(cluster, tmp_path):
    (recipe,) = re.findall(r"```sh\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    jq = Path(shutil.which("jq") or await cached(JQ) / "jq")
    role = yaml.safe_load((shipped("manifests") / "examples" / "viewer-role.yaml").read_text())
    role["metadata"]["name"] = name = "ci"
    environment = clean_environment() | {
        "KUBECONFIG": str(await user(cluster, name, role, "ClusterRoleBinding")),
        "PATH": os.pathsep.join(map(str, (Path(sys.executable).parent, jq.parent))),
    }

    async def run(*manifests):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        (folder / "job.yaml").write_text(yaml.safe_dump_all(manifests))
        options = {"cwd": folder, "env": environment, "capture_output": True, "text": True}
        ran = await asyncio.to_thread(subprocess.run, recipe, shell=True, **options)
        return ran.returncode == 0, ran.stdout.strip() or ran.stderr.splitlines()[0]

    job, runtime = train_job(trainer={"numNodes": 2})
    job["metadata"].pop("annotations")
    agent = deployment(pod("agent", 1)) | {"kind": "DaemonSet"}
    crd = f"crd/{RUNTIMES['metadata']['name']}"
    await cluster.create(node("a", 4))
    await cluster.kubectl("create", "-f", "-", stdin=yaml.safe_dump(RUNTIMES))
    try:
        await cluster.kubectl("wait", "--for=condition=Established", crd)
        await cluster.kubectl("create", "-f", "-", stdin=yaml.safe_dump(runtime))
        *answers, (passed, printed) = await asyncio.gather(
            run(job),
            run(pod("p", 1), agent),
            run(pod("p", 1), pod("big", 5)),
            run(pod("p", 1, schedulerName="default-scheduler")),
            run(agent),
        )
    finally:
        await cluster.kubectl("delete", crd)
    assert answers == [(True, "true"), *[(False, "false")] * 3]
    assert not passed
    assert printed.startswith("berth: nothing in job.yaml makes a pod")
