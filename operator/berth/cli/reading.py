"""Read from the cluster with the caller's credentials, or exit with a one-line error."""

import asyncio
import gc
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple, NoReturn, TypeVar

from berth.cli.errors import fail
from berth.cli.instances import Instances, choose
from berth.errors import SetupError
from berth.kube.client.api import ApiError, Client
from berth.kube.client.login import Login
from berth.kube.informer import instances
from berth.kube.informer.list_once import Forbidden
from berth.kube.kinds import USAGES
from berth.model.settings import Settings
from berth.service import logs

T = TypeVar("T")


class Target(NamedTuple):
    kubeconfig: Path | None
    context: str | None
    scheduler_names: list[str] | None
    config: Path | None
    serving: str = ""
    """A scheduler name, by which one of several instances is chosen."""


def read(target: Target, reader: Callable[[Client, Settings], Awaitable[T]]) -> T:
    return read_instances(target, lambda api, found: reader(api, found.serving(target.serving)))


def read_instances(target: Target, reader: Callable[[Client, Instances], Awaitable[T]]) -> T:
    async def main() -> T:
        choose((), target.scheduler_names, target.config)  # A bad file is named before all else.
        login = await Login.load(target.kubeconfig, target.context)
        async with Client(login, before_write=_never, compression=True) as api:
            try:
                published = await instances.find(api)
                return await reader(api, choose(published, target.scheduler_names, target.config))
            except ApiError as error:
                raise SetupError(f"cannot read from {login.server}: {error}") from None

    logs.configure("warning")
    gc.unfreeze()  # What an earlier read has left, in a watch.
    gc.collect()
    gc.disable()  # Nearly every object lives until the command ends.
    try:
        return asyncio.run(main())
    except SetupError as error:
        fail(str(error))
    except Forbidden as error:
        role = "berth-tenant" if error.resources == [USAGES.resource] else "berth-viewer"
        fail(f"{error}: ask an administrator for the ClusterRole {role}")
    finally:
        gc.freeze()
        gc.enable()


def _never() -> NoReturn:
    raise AssertionError("these commands write nothing")
