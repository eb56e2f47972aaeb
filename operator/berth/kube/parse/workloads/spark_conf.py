"""Spark's properties, as a SparkApplication sets them, and the size that they give its pods."""

import re
from collections.abc import Callable
from typing import TypeVar

from berth.kube.parse.values import EMPTY, Invalid, InvalidField, Json, nanos, quote

T = TypeVar("T")

_SIZE = r"(\d{1,18})(b|[kmgtp]b?)?"
_LEAST_OVERHEAD, _JVM_FACTOR, _OTHER_FACTOR = 384, 0.1, 0.4
_DYNAMIC = "spark.dynamicAllocation."
_FIELDS = {
    "spark.kubernetes.memoryOverheadFactor": "memoryOverheadFactor",
    "spark.executor.instances": "executor.instances",
    **{
        _DYNAMIC + name: f"dynamicAllocation.{name}"
        for name in ("enabled", "initialExecutors", "minExecutors")
    },
    **{
        key: f"{role}.{field}"
        for role in ("driver", "executor")
        for key, field in (
            (f"spark.{role}.cores", "cores"),
            (f"spark.kubernetes.{role}.request.cores", "coreRequest"),
            (f"spark.{role}.memory", "memory"),
            (f"spark.{role}.memoryOverhead", "memoryOverhead"),
        )
    },
}
"""The field of the spec that sets each property. It goes before `sparkConf`."""


class Properties:
    def __init__(self, spec: Json, path: str) -> None:
        """`path` is that of the spec in its document."""
        self._type = spec.get("type")
        self._node_selector: Json = spec.get("nodeSelector", EMPTY)
        self._given = {
            key: (value, f"{path}.sparkConf.{key}")
            for key, value in spec.get("sparkConf", EMPTY).items()
        }
        for key, field in _FIELDS.items():
            holder, _, name = field.rpartition(".")
            if name in (fields := spec.get(holder, EMPTY) if holder else spec):
                self._given[key] = str(fields[name]), f"{path}.{field}"

    def text(self, key: str) -> str:
        return self._get(key, str, "")

    def under(self, prefix: str) -> dict[str, str]:
        keys = (each for each in self._given if each.startswith(prefix))
        return {key.removeprefix(prefix): self.text(key) for key in keys}

    def executors(self) -> int:
        """How many it starts with."""
        if not self._is_on(f"{_DYNAMIC}enabled"):
            return self._get("spark.executor.instances", _integer, 1)
        keys = "spark.executor.instances", f"{_DYNAMIC}initialExecutors", f"{_DYNAMIC}minExecutors"
        return max(self._get(key, _integer, 0) for key in keys)

    def node_selector(self, role: str) -> Json:
        """Without what the operator's webhook adds from the role's own `nodeSelector`."""
        shared = self.under("spark.kubernetes.node.selector.") | self._node_selector
        return shared | self.under(f"spark.kubernetes.{role}.node.selector.")

    def requests(self, role: str) -> Json:
        """The cpu and memory of the main container."""
        cores = self._get(f"spark.{role}.cores", _integer, 1)
        cpu = self._get(f"spark.kubernetes.{role}.request.cores", _quantity, str(cores))
        return {"cpu": cpu, "memory": f"{self._memory(role)}Mi"}

    def devices(self, role: str) -> Json:
        prefix = f"spark.{role}.resource."
        return {
            f"{vendor}/{name}": self._get(f"{prefix}{name}.amount", _integer, 0)
            for key, vendor in self.under(prefix).items()
            if (name := key.removesuffix(".vendor")) != key
        }

    def _memory(self, role: str) -> int:
        heap = self._get(f"spark.{role}.memory", _mebibytes, 1024)
        factor = _OTHER_FACTOR if self._type in ("Python", "R") else _JVM_FACTOR
        for scope in ("kubernetes", role):
            factor = self._get(f"spark.{scope}.memoryOverheadFactor", _factor, factor)
        least = self._get(f"spark.{role}.minMemoryOverhead", _mebibytes, _LEAST_OVERHEAD)
        overhead = max(int(heap * factor), least)
        total = heap + self._get(f"spark.{role}.memoryOverhead", _mebibytes, overhead)
        if role == "executor" and self._type == "Python":
            total += self._get("spark.executor.pyspark.memory", _mebibytes, 0)
        if role == "executor" and self._is_on("spark.memory.offHeap.enabled"):
            total += self._get("spark.memory.offHeap.size", lambda text: _mebibytes(text, "b"), 0)
        return total

    def _is_on(self, key: str) -> bool:
        return self.text(key).lower() == "true"

    def _get(self, key: str, parse: Callable[[str], T], default: T) -> T:
        if key not in self._given:
            return default
        text, path = self._given[key]
        try:
            return parse(text.strip())
        except Invalid as error:
            raise InvalidField(f"{path}{error}") from None


def _integer(text: str) -> int:
    return int(_matched(r"\d{1,18}", text, "a whole number")[0])


def _factor(text: str) -> float:
    return float(_matched(r"\d{0,9}\.?\d{1,18}", text, "a factor such as 0.1")[0])


def _quantity(text: str) -> str:
    nanos(text, "")
    return text


def _mebibytes(text: str, unit: str = "m") -> int:
    found = _matched(_SIZE, text, "a size in Spark's form, such as 512m or 4g")
    return int(found[1]) << 10 * "bkmgtp".index((found[2] or unit)[0].lower()) >> 20


def _matched(pattern: str, text: str, what: str) -> re.Match[str]:
    if found := re.fullmatch(pattern, text, re.IGNORECASE | re.ASCII):
        return found
    raise Invalid(f": {quote(text)} is not {what}")
