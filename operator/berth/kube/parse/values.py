"""Metadata, quantities, times and annotations, and the limits on what a tenant may write."""

import json
import re
from collections.abc import Sized
from typing import Any

from berth.kube.wellknown import MANAGER
from berth.model.quantities import NANO, parse_quantity
from berth.model.resources import is_extended, unit
from berth.model.selectors import int64
from berth.model.times import parse_duration, parse_instant

Json = dict[str, Any]
EMPTY: Json = {}

LARGEST_AMOUNT = 2**53
LONGEST_ANNOTATION = 32 * 1024
DEEPEST_ANNOTATION = 16
DEEPEST_TEMPLATE = 32
LARGEST_TEMPLATE = 20_000

_SURROGATE = re.compile(r"[\ud800-\udfff]")
_STRINGS = re.compile(r'"(?:[^"\\]|\\.)*"?', re.DOTALL)


class Invalid(Exception):
    """A field is invalid. The message is suitable for a status condition."""


class InvalidField(Invalid):
    """Its message starts with the path of a field of the document."""


def quote(value: object) -> str:
    """A tenant's value, made short and safe to show."""
    if isinstance(value, list | dict):
        return "[...]" if isinstance(value, list) else "{...}"
    text = json.dumps(value[:60] if isinstance(value, str) else value, default=str)
    return text if len(text) <= 60 else text[:57] + "..."


def identity(raw: Json) -> Json:
    metadata = raw["metadata"]
    return {
        "uid": metadata["uid"],
        "name": metadata["name"],
        "namespace": metadata.get("namespace", ""),
        "version": int(metadata["resourceVersion"]),
    }


def written_by_others(raw: Json, *path: str) -> bool:
    """Whether the field at this path was last set by anybody but Berth."""
    for entry in raw["metadata"].get("managedFields") or ():
        fields = entry.get("fieldsV1")
        for name in path:
            fields = fields.get(f"f:{name}") if isinstance(fields, dict) else None
        # "." is the map itself, which stays with whoever made it after all its keys are taken over.
        if isinstance(fields, dict) and set(fields) != {"."} and entry.get("manager") != MANAGER:
            return True
    return False


def api_group(raw: Json) -> str:
    return str(raw["apiVersion"]).partition("/")[0]


def checked_name(text: str, what: str) -> str:
    if len(text) > 253 or not (text.isascii() and text.isprintable()):
        raise Invalid(f"{what}: {quote(text)} is not a name")
    return text


def positive_integer(text: str | None, where: str) -> int:
    """Zero if it is not given."""
    if text is None:
        return 0
    if (number := int64(text.strip()) or 0) < 1:
        raise Invalid(f"{where}: {quote(text)} is not a positive integer")
    return number


def at_most(limit: int, items: Sized, what: str) -> None:
    if len(items) > limit:
        raise Invalid(f"has {len(items)} {what}, and the limit is {limit}")


def nanos(value: object, where: str) -> int:
    """Parse a quantity that must not be negative into billionths."""
    if (result := parse_quantity(str(value).strip())) is None or result < 0:
        field = where if where.isprintable() and len(where) <= 400 else quote(where)
        raise Invalid(f"{field}: {quote(value)} is not a quantity such as 500m or 2Gi")
    return result


def largest_amount(name: str) -> int:
    """2^53 millicores, bytes or devices. In thousandths of a device that still fits an int64."""
    return LARGEST_AMOUNT * unit(name) if is_extended(name) else LARGEST_AMOUNT


def round_up(name: str, billionths: int) -> int:
    """Rounded up to the unit that the ledger counts in."""
    return min(-(-billionths // (NANO // unit(name))), largest_amount(name))


def amounts(raw: Json | None, where: str) -> dict[str, int]:
    return {
        name: round_up(name, nanos(each, f"{where}.{name}")) for name, each in (raw or {}).items()
    }


def positive(raw: Json | None, where: str) -> dict[str, int]:
    return {name: amount for name, amount in amounts(raw, where).items() if amount}


def instant(text: str, where: str = "time") -> float:
    try:
        return parse_instant(text)
    except ValueError as error:
        raise Invalid(f"{where}: {quote(text)} {error}") from None


def duration(text: str, where: str) -> float:
    try:
        return parse_duration(text.strip())
    except ValueError as error:
        raise Invalid(f"{where}: {quote(text)} {error}") from None


def json_annotation(text: str, shape: object, where: str) -> Any:
    """The JSON in an annotation."""
    if len(text) > LONGEST_ANNOTATION:
        raise Invalid(f"{where} is longer than {LONGEST_ANNOTATION} characters")
    depth = 0
    for bracket in re.findall(r"[][{}]", _STRINGS.sub("", text)):
        depth += 1 if bracket in "[{" else -1
        if depth > DEEPEST_ANNOTATION:
            raise Invalid(f"{where} is nested more than {DEEPEST_ANNOTATION} deep")
    try:
        value = json.loads(text)
    except ValueError as error:
        raise Invalid(f"{where} is not valid JSON: {error}") from None
    return checked(value, shape, where)


def checked(value: Any, shape: Any, where: str) -> Any:
    """Validate the size, then the types, of a value that the API server has not validated."""
    check_size(value, where)
    return typed(value, shape, where)


def check_size(value: object, where: str) -> None:
    level, count = [value], 0
    for _ in range(DEEPEST_TEMPLATE + 1):
        nested = [each for each in level if isinstance(each, list | dict)]
        if (count := count + sum(map(len, nested))) > LARGEST_TEMPLATE:
            raise Invalid(f"{where} has more than {LARGEST_TEMPLATE} fields and items")
        if not nested:
            return
        level = [v for each in nested for v in (each.values() if isinstance(each, dict) else each)]
    raise Invalid(f"{where} is nested more than {DEEPEST_TEMPLATE} deep")


def typed(value: Any, shape: Any, where: str) -> Any:
    """Check a value's types against `shape`, a schema in which the key `str` means any key.

    Returns only the fields that `shape` names, without nulls.
    """
    if isinstance(shape, list) and isinstance(value, list):
        return [typed(each, shape[0], f"{where}[{index}]") for index, each in enumerate(value)]
    if isinstance(shape, dict) and isinstance(value, dict):
        return {
            key: typed(each, shape.get(key, shape.get(str)), f"{where}.{quote(key)[1:-1]}")
            for key, each in value.items()
            if each is not None and (key in shape or str in shape)
        }
    types = shape if isinstance(shape, tuple) else (shape,)
    if type(value) is str and _SURROGATE.search(value):
        raise Invalid(f"{where}: {quote(value)} is not valid Unicode")
    if type(value) in types and not (type(value) is int and abs(value) >= 2**63):
        return value
    words = {list: "a list", dict: "an object", str: "a string", int: "an integer"}
    expected = words.get(types[0] if isinstance(types[0], type) else type(shape), "true or false")
    raise Invalid(f"{where}: {quote(value)} is not {expected}")
