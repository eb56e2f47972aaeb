"""`berth sandbox`: a local cluster to try Berth on."""

import asyncio
import contextlib
import importlib.util
import shlex
import signal
from pathlib import Path
from typing import Annotated

import typer

from berth.cli.errors import fail
from berth.sandbox.errors import SandboxError
from berth.sandbox.gpu_mode import Mode

EXTRA_MODULES = ("cryptography", "rattler")


def sandbox(
    nodes: Annotated[int, typer.Option(min=0, max=5000, help="How many nodes to simulate.")] = 6,
    config: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="Berth's configuration file.")
    ] = None,
    kube_scheduler: Annotated[
        bool, typer.Option("--kube-scheduler", help="Also run the default scheduler.")
    ] = False,
    dra: Annotated[
        Mode | None,
        typer.Option(help="Publish the GPUs as DRA devices. shareable and mig imply --dra-alpha."),
    ] = None,
    dra_alpha: Annotated[
        bool, typer.Option("--dra-alpha", help="Turn on the alpha feature gates of DRA.")
    ] = False,
) -> None:
    """Run Berth on a local control plane with simulated nodes, until Ctrl-C."""
    if not all(importlib.util.find_spec(module) for module in EXTRA_MODULES):
        fail("the sandbox needs an extra: pip install 'berth-scheduler[sandbox]'")
    try:
        with contextlib.suppress(asyncio.CancelledError):
            asyncio.run(_serve(nodes, config, kube_scheduler, dra, dra_alpha))
    except SandboxError as error:
        fail(str(error))


async def _serve(
    nodes: int, config: Path | None, kube_scheduler: bool, dra: Mode | None, dra_alpha: bool
) -> None:
    from berth.sandbox.sandbox import open_sandbox

    if task := asyncio.current_task():
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)

    typer.echo("Starting a control plane...", err=True)
    async with open_sandbox(
        nodes, config=config, kube_scheduler=kube_scheduler, dra=dra, dra_alpha=dra_alpha
    ) as running:
        plane, berth = running.plane, running.berth
        typer.echo(
            f"Berth is scheduling on {nodes} simulated node{'' if nodes == 1 else 's'}. "
            "In another terminal:\n\n"
            f"  export KUBECONFIG={shlex.quote(str(plane.kubeconfig))}\n"
            f'  export PATH={shlex.quote(str(plane.binaries))}:"$PATH"\n'
            "  kubectl get nodes\n\n"
            f"Log:     {berth.process.log_file}\n"
            f"Metrics: {berth.url}/metrics\n"
            "Ctrl-C stops the sandbox and removes all that is in it."
        )
        await running.supervise()
