"""Escaping of tenant-supplied text for display."""


def printable(text: str) -> str:
    """Escape control characters, with which a tenant's text could drive a terminal."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
