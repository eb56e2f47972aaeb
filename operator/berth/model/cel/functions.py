"""The functions that Kubernetes adds to CEL: quantities, semantic versions, sets and lists.

The library has no custom types. A quantity or a version is therefore bytes, a tag and a canonical
text, so that `==` compares by value. An exception raised here becomes a CEL error.
"""

import re
from collections.abc import Callable, Hashable
from itertools import pairwise
from typing import Any

from berth.model.quantities import NANO, parse_quantity

# Both must be valid UTF-8 (see `guards`) and hold no NUL, at which the library cuts bytes.
_QUANTITY, _VERSION = _TAGS = b"\x01q", b"\x01v"
_INT64 = range(-(2**63), 2**63)
_IDENTIFIER = re.compile(r"[0-9A-Za-z-]+")


def from_quantity(billionths: int) -> bytes:
    return b"%b%d" % (_QUANTITY, billionths)


def from_version(text: str) -> bytes:
    """Without the build metadata, which no comparison reads."""
    return _VERSION + text.partition("+")[0].encode()


def _quantity(text: str) -> bytes:
    billionths = parse_quantity(text)
    if billionths is None:
        raise ValueError(f"{text!r} is not a quantity")
    return from_quantity(billionths)


def _billionths(value: bytes) -> int:
    if not value.startswith(_QUANTITY):
        raise ValueError("expected a quantity")
    return int(value.removeprefix(_QUANTITY))


def _is_integer(value: bytes) -> bool:
    whole, fraction = divmod(_billionths(value), NANO)
    return not fraction and whole in _INT64


def _as_integer(value: bytes) -> int:
    if not _is_integer(value):
        raise ValueError("cannot convert the quantity to an integer")
    return _billionths(value) // NANO


def _is_number(text: str) -> bool:
    return re.fullmatch(r"0|[1-9][0-9]{0,19}", text) is not None and int(text) < 2**64


def _normalized(text: str) -> str:
    """Without a leading `v` or leading zeros, and with a missing minor or patch number as 0."""
    parts = text.removeprefix("v").split(".", 2)
    parts = [each and re.sub(r"^0+(?=[0-9])", "", f"0{each}") for each in parts]
    return ".".join([*parts, "0", "0"][:3])


def _is_semver(text: str, normalize: bool = False) -> bool:
    version, plus, build = (_normalized(text) if normalize else text).partition("+")
    core, dash, prerelease = version.partition("-")
    numbers, labels = core.split("."), prerelease.split(".") if dash else []
    return (
        len(numbers) == 3
        and all(map(_is_number, [*numbers, *filter(str.isdecimal, labels)]))
        and all(map(_IDENTIFIER.fullmatch, labels + (build.split(".") if plus else [])))
    )


def _semver(text: str, normalize: bool = False) -> bytes:
    if not _is_semver(text, normalize):
        raise ValueError(f"{text!r} is not a semantic version")
    return from_version(_normalized(text) if normalize else text)


def _precedence(value: bytes) -> tuple[Any, ...]:
    """A sort key that starts with the major, minor and patch numbers."""
    if not value.startswith(_VERSION):
        raise ValueError("expected a version")
    core, _, prerelease = value.removeprefix(_VERSION).decode().partition("-")
    labels = [(0, int(each)) if each.isdecimal() else (1, each) for each in prerelease.split(".")]
    return (*map(int, core.split(".")), not prerelease, labels)


def _compare(left: bytes, right: bytes) -> int:
    key: Callable[[bytes], Any] = _billionths if left.startswith(_QUANTITY) else _precedence
    return int(key(left) > key(right)) - int(key(left) < key(right))


def _refuse_comparison(_: bytes) -> bytes:
    raise ValueError("compare a version with semver() and a quantity with quantity()")


def _identity(value: object) -> Hashable:
    """A key that is equal where CEL's `==` holds. In Python, true equals 1 as well."""
    match value:
        case bool():
            return bool, value
        case bytearray():
            return bytes(value)
        case list():
            return tuple(map(_identity, value))
        case dict():
            return frozenset((_identity(key), _identity(each)) for key, each in value.items())
    return value


def _set(values: list[object]) -> set[Hashable]:
    return set(map(_identity, values))


def _positions(values: list[object], wanted: object) -> list[int]:
    """Where the value is in the list, or just -1."""
    key = _identity(wanted)
    return [index for index, each in enumerate(values) if _identity(each) == key] or [-1]


def _ordered(values: list[Any]) -> list[Any]:
    if any(isinstance(each, bytearray) and each.startswith(_TAGS) for each in values):
        raise ValueError("a list of versions or quantities has no order")
    return values


def _sum(values: list[Any]) -> object:
    total = sum(values[1:], values[0]) if values else 0
    if isinstance(total, int) and total not in _INT64:
        raise ValueError("integer overflow")
    return total


BY_SIGNATURE: dict[str, Callable[..., object]] = {
    "quantity(STRING) BYTES": _quantity,
    "isQuantity(STRING) BOOL": lambda text: parse_quantity(text) is not None,
    "sign(BYTES) INT": lambda value: _compare(value, from_quantity(0)),
    "BYTES.isInteger() BOOL": _is_integer,
    "BYTES.asInteger() INT": _as_integer,
    "BYTES.asApproximateFloat() DOUBLE": lambda value: _billionths(value) / NANO,
    "BYTES.add(BYTES) BYTES": lambda a, b: from_quantity(_billionths(a) + _billionths(b)),
    "BYTES.add(INT) BYTES": lambda a, b: from_quantity(_billionths(a) + b * NANO),
    "BYTES.sub(BYTES) BYTES": lambda a, b: from_quantity(_billionths(a) - _billionths(b)),
    "BYTES.sub(INT) BYTES": lambda a, b: from_quantity(_billionths(a) - b * NANO),
    "semver(STRING) BYTES": _semver,
    "semver(STRING,BOOL) BYTES": _semver,
    "isSemver(STRING) BOOL": _is_semver,
    "isSemver(STRING,BOOL) BOOL": _is_semver,
    "BYTES.major() INT": lambda value: _precedence(value)[0],
    "BYTES.minor() INT": lambda value: _precedence(value)[1],
    "BYTES.patch() INT": lambda value: _precedence(value)[2],
    "BYTES.compareTo(BYTES) INT": _compare,
    "BYTES.isGreaterThan(BYTES) BOOL": lambda a, b: _compare(a, b) > 0,
    "BYTES.isLessThan(BYTES) BOOL": lambda a, b: _compare(a, b) < 0,
    "sets.contains(LIST,LIST) BOOL": lambda a, b: _set(a) >= _set(b),
    "sets.equivalent(LIST,LIST) BOOL": lambda a, b: _set(a) == _set(b),
    "sets.intersects(LIST,LIST) BOOL": lambda a, b: bool(_set(a) & _set(b)),
    "LIST.sum() DYN": _sum,
    "LIST.min() DYN": lambda values: min(_ordered(values)),
    "LIST.max() DYN": lambda values: max(_ordered(values)),
    "LIST.isSorted() BOOL": lambda values: all(a <= b for a, b in pairwise(_ordered(values))),
    "LIST.indexOf(DYN) INT": lambda values, wanted: _positions(values, wanted)[0],
    "LIST.lastIndexOf(DYN) INT": lambda values, wanted: _positions(values, wanted)[-1],
    # Not Kubernetes' own: `Lookups` puts it round an attribute that must be a scalar.
    "_scalar(BYTES) BYTES": _refuse_comparison,
    "_scalar(BOOL) BOOL": bool,
    "_scalar(INT) INT": int,
    "_scalar(STRING) STRING": str,
}
"""A signature is `RECEIVER.name(PARAMETERS) RESULT`, in the library's names of types."""

TAKING_LISTS = {
    each.partition("(")[0].removeprefix("LIST.") for each in BY_SIGNATURE if "LIST" in each
}
