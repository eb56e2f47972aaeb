"""Frozen, typed models of API objects, the same whichever project's API they came from."""
