"""Keeps the ledger current, from watches and lists."""
