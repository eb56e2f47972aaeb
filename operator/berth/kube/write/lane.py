"""A queue of writes that its flows share fairly. A flow is one kind of request in one namespace.

Flows take turns. A request that is slow gives its place up to the other flows, and counts only
against its own, so a webhook that hangs for one namespace delays no other.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")

SLOW_SECONDS = 0.5
_SLOW_FLOWS = 4
"""Once this many flows' worth of requests are in flight, each flow gets only one more."""


class FlowKey(NamedTuple):
    namespace: str
    request: str


@dataclass(eq=False, slots=True)
class _Flow(Generic[T]):
    key: FlowKey
    waiting: OrderedDict[Hashable, T] = field(default_factory=OrderedDict)
    in_flight: int = 0
    slow: int = 0


@dataclass(eq=False, slots=True)
class Turn(Generic[T]):
    """An item that is in flight."""

    item: T
    flow: _Flow[T]
    timer: asyncio.TimerHandle | None = None
    slow: bool = False


class Lane(Generic[T]):
    def __init__(self, at_once: int, freed: Callable[[], None]) -> None:
        """`freed` is called when a request turns slow, since another may then start."""
        self._at_once, self._freed = at_once, freed
        self._flows: dict[FlowKey, _Flow[T]] = {}
        self._next: OrderedDict[_Flow[T], None] = OrderedDict()
        self._slow: set[_Flow[T]] = set()
        self.waiting = 0
        self.in_flight = 0
        self.prompt = 0
        """The requests in flight that are not slow."""

    @property
    def load(self) -> int:
        """What is in flight or waiting, less the slow requests and those behind them."""
        return self.prompt + self.waiting - sum(len(flow.waiting) for flow in self._slow)

    def push(self, flow_key: FlowKey, key: Hashable, item: T, *, first: bool = False) -> None:
        """An item replaces a waiting one with the same key."""
        flow = self._flows.get(flow_key) or self._flows.setdefault(flow_key, _Flow(flow_key))
        self.waiting += key not in flow.waiting
        flow.waiting[key], self._next[flow] = item, None
        if first:
            flow.waiting.move_to_end(key, last=False)
            self._next.move_to_end(flow, last=False)

    def pop(self) -> Turn[T] | None:
        """The next item that may start, if any. It must be passed to `finish`."""
        while self._next and self.prompt < self._at_once:
            flow, _ = self._next.popitem(last=False)
            crowded = self.in_flight >= _SLOW_FLOWS * self._at_once
            if flow.in_flight >= (1 if crowded else self._at_once):
                continue  # It comes back when one of its requests ends.
            turn = Turn(flow.waiting.popitem(last=False)[1], flow)
            if flow.waiting:
                self._next[flow] = None
            flow.in_flight += 1
            self.waiting, self.in_flight = self.waiting - 1, self.in_flight + 1
            self.prompt += 1
            turn.timer = asyncio.get_running_loop().call_later(SLOW_SECONDS, self._is_slow, turn)
            return turn
        return None

    def finish(self, turn: Turn[T]) -> None:
        flow = turn.flow
        flow.in_flight -= 1
        self.in_flight -= 1
        if turn.slow:
            flow.slow -= 1
            if not flow.slow:
                self._slow.remove(flow)
        elif turn.timer:
            turn.timer.cancel()
            self.prompt -= 1
        if flow.waiting:
            self._next[flow] = None
        elif not flow.in_flight:
            del self._flows[flow.key]

    def _is_slow(self, turn: Turn[T]) -> None:
        turn.slow = True
        turn.flow.slow += 1
        self._slow.add(turn.flow)
        self.prompt -= 1
        self._freed()
