"""Containers and indexes that know nothing of scheduling."""
