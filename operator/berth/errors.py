"""Errors that any layer may raise, and that the commands print in one line."""


class SetupError(Exception):
    """Something that an administrator must put right. The message names it and the remedy."""
