"""Kubernetes quantities, such as 500m or 2Gi, in billionths, which is its own precision."""

import re
from fractions import Fraction
from functools import lru_cache
from math import ceil

NANO = 10**9

_QUANTITY = re.compile(
    r"([+-]?)([0-9]+\.?[0-9]*|\.[0-9]+)(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?[0-9]+))?"
)
_POWERS = {"n": -9, "u": -6, "m": -3, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_UNITS = (
    *((f"{letter}i", NANO * 1024**power) for power, letter in [*enumerate("KMGTP", 1)][::-1]),
    *(("", NANO), ("m", 10**6), ("u", 10**3), ("n", 1)),
)


@lru_cache(maxsize=4096)
def parse_quantity(text: str) -> int | None:
    """None if it is no quantity. Huge exponents are clamped."""
    found = _QUANTITY.fullmatch(text) if len(text) <= 64 else None
    if found is None:
        return None
    sign, number, binary, decimal, exponent = found.groups()
    power = max(-80, min(int(exponent), 80)) if exponent else _POWERS.get(decimal, 0)
    scale = 1024 ** ("KMGTPE".index(binary[0]) + 1) if binary else 1
    if number.isdecimal() and power >= -9:
        result: int = int(number) * scale * 10 ** (power + 9)
    else:
        result = ceil(Fraction(number) * scale * Fraction(10) ** (power + 9))
    return -result if sign == "-" else result


def format_quantity(billionths: int) -> str:
    """In the largest unit that needs no rounding."""
    suffix, unit = next(each for each in _UNITS if billionths % each[1] == 0)
    return f"{billionths // unit}{suffix}" if billionths else "0"
