"""Run the service's coroutines concurrently, and cancel them in a fixed order."""

import asyncio
from collections.abc import Coroutine
from typing import Any


async def run_until_first_exits(*parts: Coroutine[Any, Any, object]) -> None:
    """Run until one part ends, then cancel the others, each once those before it have finished.

    Raises what the first part to fail raised.
    """
    tasks = [asyncio.create_task(part) for part in parts]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        cancelled = False
        for task in tasks:
            task.cancel()
            while not task.done():
                try:
                    await asyncio.wait([task])
                except asyncio.CancelledError:  # No part may be left running.
                    cancelled = True
        for error in [task.exception() for task in tasks if not task.cancelled()]:
            if error:
                raise error
        if cancelled:
            raise asyncio.CancelledError
