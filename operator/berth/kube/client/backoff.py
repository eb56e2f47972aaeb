"""The pause before a request is tried again."""

import asyncio


class Backoff:
    """Each pause is twice as long as the last, up to a limit."""

    def __init__(self, first: float, longest: float) -> None:
        self._first, self._longest = first, longest
        self._next = first

    def reset(self) -> None:
        self._next = self._first

    def take(self) -> float:
        seconds, self._next = self._next, min(2 * self._next, self._longest)
        return seconds

    async def pause(self) -> None:
        await asyncio.sleep(self.take())
