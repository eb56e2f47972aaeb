"""`berth run`: the scheduler."""

from pathlib import Path
from typing import Annotated

import typer

from berth.cli.errors import fail


def run(
    kubeconfig: Annotated[
        Path | None, typer.Option(help="Default: KUBECONFIG, ~/.kube/config, the pod's account.")
    ] = None,
    scheduler_name: Annotated[
        list[str] | None,
        typer.Option(help="A schedulerName to answer to; repeatable. Default: berth."),
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A YAML configuration file.")] = None,
    http_address: Annotated[
        str,
        typer.Option(metavar="HOST:PORT", help="Where /healthz, /readyz and /metrics are served."),
    ] = "127.0.0.1:10262",
    node_selector: Annotated[
        str | None,
        typer.Option(help="Place pods only on nodes with these labels, such as pool=gpu."),
    ] = None,
    leader_elect: Annotated[bool, typer.Option(help="Take a Lease before scheduling.")] = True,
) -> None:
    """Schedule pods and Reservations until SIGTERM or Ctrl-C."""
    from berth.service import memory

    memory.collect_rarely()

    import structlog
    import uvloop

    from berth.errors import SetupError
    from berth.service import config as configuration
    from berth.service import logs
    from berth.service.app import App, Options

    host, colon, port = http_address.rpartition(":")
    if not (colon and port.isdecimal() and int(port) < 65536):
        fail(f"--http-address {http_address} is not HOST:PORT, such as 127.0.0.1:10262")

    async def main() -> None:
        await App(Options(settings, kubeconfig, host.strip("[]"), int(port), leader_elect)).run()

    try:
        settings = configuration.load(
            config, schedulerNames=scheduler_name, nodeSelector=node_selector
        )
        logs.configure(settings.log_level)
        uvloop.run(main())
    except SetupError as error:
        fail(str(error))
    except Exception:
        structlog.get_logger().exception("stopped by an error")
        raise typer.Exit(1) from None
