"""Escaping of tenant-supplied text for display."""

import re


def printable(text: str) -> str:
    """Escape control characters, with which a tenant's text could drive a terminal."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def natural_order(name: str) -> list[str]:
    """A key that sorts node-2 before node-10."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]
