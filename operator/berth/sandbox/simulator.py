"""The base of the simulated kubelets and drivers: background work, and retried writes."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, Self

import structlog

from berth.kube.client.api import ApiError, Client, Json
from berth.sandbox.mirror import RETRY_SECONDS, Mirror
from berth.sandbox.statuses import now

log = structlog.get_logger()

Action = Callable[[], Awaitable[object]]


class Simulator:
    """Runs while its context is open. A bug in background work fails the context's owner.

    Each object has at most one next action, planned anew whenever the object changes. Writes name
    the version that they were planned from, so a conflict only means that a new plan is on its way.
    """

    def __init__(self, api: Client, *mirrors: Mirror) -> None:
        self._api = api
        self._mirrors = mirrors
        self._group = asyncio.TaskGroup()
        self._tasks: set[asyncio.Task[None]] = set()
        self._plans: dict[str, asyncio.TimerHandle] = {}

    async def __aenter__(self) -> Self:
        await self._group.__aenter__()
        for mirror in self._mirrors:
            self._spawn(mirror.run())
        return self

    async def __aexit__(self, *_: object) -> None:
        for plan in self._plans.values():
            plan.cancel()
        for task in self._tasks:
            task.cancel()
        # The owner's own exception is not passed on, or it would come back wrapped in a group.
        await self._group.__aexit__(None, None, None)

    def _plan(self, item: Json, action: Action, *, after: float = 0.0) -> None:
        self._drop_plan(item)
        self._plans[item["metadata"]["uid"]] = asyncio.get_running_loop().call_later(
            after, lambda: self._spawn(_persist(action))
        )

    def _drop_plan(self, item: Json) -> None:
        if plan := self._plans.pop(item["metadata"]["uid"], None):
            plan.cancel()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = self._group.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def as_of(item: Json) -> Json:
    """The part of a patch that makes it conflict if the object has changed since."""
    return {"metadata": {"resourceVersion": item["metadata"]["resourceVersion"]}}


def warning(about: Json, reason: str, message: str, component: str) -> Json:
    """An event about the object that the reference `about` names."""
    return {
        "metadata": {"generateName": f"{about['name']}-"},
        "involvedObject": about,
        "type": "Warning",
        "reason": reason,
        "message": message,
        "source": {"component": component},
        "firstTimestamp": now(),
        "lastTimestamp": now(),
    }


async def _persist(action: Action) -> None:
    while True:
        try:
            await action()
        except ApiError as error:
            if not error.refused or error.status == 429:
                await asyncio.sleep(RETRY_SECONDS)
                continue
            if error.status not in (404, 409):
                log.warning("the API server refused a simulated write", error=str(error))
        return
