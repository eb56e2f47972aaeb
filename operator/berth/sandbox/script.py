"""How a simulated pod behaves, read from its annotations."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeVar

from berth.kube.client.api import Json
from berth.sandbox.units import seconds

PREFIX = "sandbox.berth.dev/"

T = TypeVar("T")


@dataclass(frozen=True)
class Script:
    run_for: float = math.inf
    exit_code: int = 0
    ready: bool = True
    stop_after: float | None = None
    """None uses the whole grace period. Infinity overruns it, as a pod on a hung node does."""

    @classmethod
    def of(cls, pod: Json) -> Self:
        """Raises ValueError, naming the annotation, if one is malformed."""
        return cls(
            annotation(pod, PREFIX + "run-for", seconds, cls.run_for),
            annotation(pod, PREFIX + "exit-code", _exit_code, cls.exit_code),
            annotation(pod, PREFIX + "ready", _boolean, cls.ready),
            annotation(pod, PREFIX + "stop-after", _seconds_or_never, cls.stop_after),
        )

    def time_to_stop(self, grace: float) -> float:
        """How long the pod stays Terminating. A forced deletion ends even one that hangs."""
        if self.stop_after is None:
            return grace
        return math.inf if self.stop_after == math.inf and grace else min(self.stop_after, grace)


def annotation(item: Json, key: str, parse: Callable[[str], T], default: T) -> T:
    """Raises ValueError, naming the annotation, if it is malformed."""
    try:
        return parse(item["metadata"]["annotations"][key])
    except KeyError:
        return default
    except ValueError as error:
        raise ValueError(f"annotation {key}: {error}") from None


def _seconds_or_never(text: str) -> float:
    return math.inf if text == "never" else seconds(text)


def _exit_code(text: str) -> int:
    if not text.isdecimal() or int(text) > 255:
        raise ValueError(f"{text!r} is not a number from 0 to 255")
    return int(text)


def _boolean(text: str) -> bool:
    if text not in ("true", "false"):
        raise ValueError(f"{text!r} is neither 'true' nor 'false'")
    return text == "true"
