"""Decoding JSON with msgspec, even where it is nested too deeply for Python.

The API server stores 10,000 levels, in any object's `managedFields` among other places. Python
gives up long before that, and one such pod would break every list and watch of all pods.
"""

import json
import re
from typing import Any

import msgspec

Decoder = msgspec.json.Decoder[Any]

WHOLE: Decoder = msgspec.json.Decoder()
KEPT_LEVELS = 64

_TOKENS = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}]')


def loads(data: bytes, decoder: Decoder = WHOLE) -> Any:
    """Decode the fields that `decoder` names. What it cannot take is decoded whole, and slowly.

    Raises ValueError if the data is not JSON.
    """
    try:
        return decoder.decode(data)
    except (RecursionError, ValueError, msgspec.DecodeError):
        return json.loads(_pruned(data.decode(errors="replace")))


def _pruned(text: str) -> str:
    """Empty the containers at depth KEPT_LEVELS. Berth reads nothing that deep."""
    kept, start, depth = [], 0, 0
    for token in _TOKENS.finditer(text):
        if token[0] in "[{":
            depth += 1
            if depth == KEPT_LEVELS:
                kept.append(text[start : token.end()])
                start = len(text)
        elif token[0] in "]}":
            if depth == KEPT_LEVELS:
                start = token.start()
            depth -= 1
    return "".join(kept) + text[start:]
