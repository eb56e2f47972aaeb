"""Asks Berth's own /healthz from the side loop, where the Lease is renewed, while a cycle runs."""

import asyncio
import time
from collections.abc import Callable
from itertools import pairwise
from typing import TypeVar

from berth.kube.informer.ingest import Ingest
from berth.ledger.ledger import Ledger
from berth.model.settings import Settings
from berth.sandbox.control_plane import answers
from berth.sandbox.processes import LOOPBACK, free_port
from berth.service.background_thread import BackgroundThread
from berth.service.endpoints import Endpoints
from berth.service.metrics import Metrics
from berth.service.tasks import run_until_first_exits

T = TypeVar("T")

PAUSE_SECONDS = 0.2


async def during(cycle: Callable[[], T]) -> tuple[T, float]:
    """The cycle's result, and the longest that an answer took, counted from when it was due.

    The side loop both asks and answers, so it does the work of a renewal and of a probe.
    """
    side, port, answered, results = BackgroundThread(), free_port(), [], []

    async def ask() -> None:
        while True:
            if await answers(f"http://{LOOPBACK}:{port}/healthz"):
                answered.append(time.monotonic())
            await asyncio.sleep(PAUSE_SECONDS)

    async def next_answer() -> None:
        seen = len(answered)
        async with asyncio.timeout(30):
            while len(answered) == seen:
                await asyncio.sleep(0.01)

    async def block() -> None:
        await next_answer()
        results.append(cycle())
        await next_answer()

    endpoints = Endpoints(Ingest(Ledger(Settings())), Metrics(), lambda: None)
    await run_until_first_exits(block(), side.run(ask()), endpoints.run(side, LOOPBACK, port))
    return results[0], max(after - before for before, after in pairwise(answered)) - PAUSE_SECONDS
