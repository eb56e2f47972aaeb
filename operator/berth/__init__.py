"""Berth: a Kubernetes scheduler that keeps each promise of room and never leaks one."""
