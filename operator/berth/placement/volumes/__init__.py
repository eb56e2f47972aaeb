"""The rules for persistent volumes."""
