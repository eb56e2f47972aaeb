"""Read-only views of the ledger, for the commands."""
