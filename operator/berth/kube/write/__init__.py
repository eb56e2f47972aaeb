"""Carrying out decisions, off the cycle. Each write names the UID or version that it is for."""
