"""Errors that any layer may raise, and that the commands print in one line."""


class SetupError(Exception):
    """A setup problem that an administrator must fix. The message names it and the remedy."""
