"""Filtering and scoring. Each rule has one file, and evaluates all nodes at once."""
