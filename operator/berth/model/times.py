"""Instants and durations, as seconds, and their written forms."""

import math
import re
from datetime import UTC, datetime

NEVER = math.inf
HOUR, DAY = 3600, 86400

_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": HOUR}
_UNITS |= {"d": DAY, "w": 7 * DAY}
_PART = r"([0-9]{1,12}(?:\.[0-9]{0,9})?|\.[0-9]{1,9})(ns|us|µs|ms|s|m|h|d|w)"
_LONGEST = 100 * 365 * DAY
_LAST_INSTANT = datetime(9999, 12, 31, tzinfo=UTC).timestamp()


def parse_duration(text: str) -> float:
    """Seconds in a duration as Go writes it, such as `90s` or `1h30m`, or with `d` or `w`."""
    if text == "0":
        return 0.0
    if not re.fullmatch(f"(?:{_PART}){{1,8}}", text):
        raise ValueError("is not a duration such as 90s, 1h30m or 2d")
    seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))
    if seconds > _LONGEST:
        raise ValueError("is longer than 100 years")
    return seconds


def parse_instant(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo is None:
        raise ValueError("is not a time such as 2027-01-04T09:00:00Z")
    return moment.timestamp()


def timestamp(instant: float, *, microseconds: bool = False) -> str:
    moment = datetime.fromtimestamp(min(max(instant, 0), _LAST_INSTANT), UTC)
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ" if microseconds else "%Y-%m-%dT%H:%M:%SZ")
