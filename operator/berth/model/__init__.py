"""Frozen, typed values: what Berth knows of each API object, whatever dialect it came in."""
