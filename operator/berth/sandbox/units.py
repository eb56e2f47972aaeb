"""Quantities and durations, as the simulators read them. The scheduler has a parser of its own."""

import re
from fractions import Fraction

QUANTITY = re.compile(r"([+-]?[\d.]+)(?:[eE]([+-]?\d+)|([KMGTPE]i)|([numkMGTPE]))?")
POWERS_OF_TEN = {"n": -9, "u": -6, "m": -3, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
LARGEST_EXPONENT = 100  # Beyond any node, and cheap to compute.

DURATION_PART = re.compile(r"(\d+(?:\.\d+)?)(ms|s|m|h|d|w)")
SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def quantity(text: str) -> Fraction:
    """The exact value of a quantity such as `500m`, `2Gi` or `1e3`."""
    if not (match := QUANTITY.fullmatch(text)):
        raise ValueError(f"{text!r} is not a quantity")
    number, exponent, binary, decimal = match.groups()
    if binary:
        return Fraction(number) * Fraction(1024) ** ("KMGTPE".index(binary[0]) + 1)
    power = POWERS_OF_TEN[decimal] if decimal else int(exponent or 0)
    return Fraction(number) * Fraction(10) ** max(-LARGEST_EXPONENT, min(power, LARGEST_EXPONENT))


def seconds(text: str) -> float:
    """The length of a duration such as `500ms`, `3s` or `1h30m`."""
    if not text or DURATION_PART.sub("", text):
        raise ValueError(f"{text!r} is not a duration such as 500ms, 3s or 1h30m")
    return sum(float(number) * SECONDS[unit] for number, unit in DURATION_PART.findall(text))
