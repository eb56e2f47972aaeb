"""Decoding JSON that is nested too deeply for Python.

The API server stores 10,000 levels, in any object's `managedFields` among other places. Python
gives up long before that, and one such pod would break every list and watch of all pods.
"""

import json
import re
from typing import Any

KEPT_LEVELS = 64

_TOKENS = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}]')


class _Decoder(json.JSONDecoder):
    def decode(self, s: str, *options: Any) -> Any:
        try:
            return super().decode(s, *options)
        except RecursionError:
            return super().decode(_pruned(s), *options)


def install_decoder() -> None:
    """Replace the process-wide JSON decoder, since kopf and aiohttp only call `json.loads`."""
    json._default_decoder = _Decoder()  # type: ignore[attr-defined]  # noqa: SLF001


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
