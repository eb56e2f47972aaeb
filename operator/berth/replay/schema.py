"""Find the misspelt fields of a manifest, which in a cluster the API server would refuse."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any


def unknown_fields(value: object, schema: dict[str, Any], path: str) -> Iterator[str]:
    """A message for each field that a CRD's schema does not have."""
    if isinstance(value, list):
        for each in value:
            yield from unknown_fields(each, schema.get("items", {}), path)
    elif isinstance(value, dict) and (known := schema.get("properties")):
        for key, each in value.items():
            if key in known:
                yield from unknown_fields(each, known[key], f"{path}.{key}")
            else:
                near = get_close_matches(str(key), known, 1)
                hint = f" (did you mean {near[0]}?)" if near else ""
                yield f"unknown field {path}.{key}{hint}"
