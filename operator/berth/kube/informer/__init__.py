"""Keeping the ledger current: watches, lists and the way in for their objects."""
